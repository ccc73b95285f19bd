package prompt_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/prompt"
)

// session sends requests through one History, and numbers them from 1.
type session struct {
	prompt.History
	api   modelapi.API // Anthropic if it is empty
	host  string
	calls uint64
	now   time.Time
	asker *prompt.Entry
}

func (s *session) send(body string) *prompt.Weight {
	var q modelapi.Request
	q.Read(cmp.Or(s.api, modelapi.Anthropic), s.host, []byte(body))
	s.calls++
	var id trace.SpanID
	binary.BigEndian.PutUint64(id[:], s.calls)
	return s.Weigh(&q, id, s.now, s.asker)
}

// call also gives the request its reply.
func (s *session) call(body string, facts modelapi.Facts) *prompt.Weight {
	w := s.send(body)
	w.Replied(&facts)
	return w
}

func verdict(w *prompt.Weight) string {
	if w == nil {
		return "unknown"
	}
	if !w.Continues.IsValid() {
		return "new"
	}
	return strings.Join(strings.Fields(fmt.Sprintf("after %d %s %s %s %s",
		binary.BigEndian.Uint64(w.Continues[:]), w.Break, w.BreakAt, w.BreakTool, w.BreakChange)), " ")
}

// request writes a request from words. A message is the model's if it begins
// with "a". A tool's name is its first letter.
func request(tools, system, messages string) string {
	var defined, said []string
	for tool := range strings.FieldsSeq(tools) {
		defined = append(defined, fmt.Sprintf(`{"name":%q,"description":%q}`, tool[:1], tool))
	}
	for text := range strings.FieldsSeq(messages) {
		role := map[bool]string{true: "assistant", false: "user"}[text[0] == 'a']
		said = append(said, fmt.Sprintf(`{"role":%q,"content":%q}`, role, text))
	}
	return fmt.Sprintf(`{"model":"m","tools":[%s],"system":%q,"messages":[%s]}`,
		strings.Join(defined, ","), system, strings.Join(said, ","))
}

func history(messages string) string { return request("x y z", "rules", messages) }

func TestWhatARequestContinuesAndWhatChanged(t *testing.T) {
	before, grown := "u1 a1 u2 a2 u3", "u1 a1 u2 a2 u3 a3 u4"
	long := strings.Repeat("rule ", 200)
	for name, c := range map[string]struct {
		requests []string
		want     string
	}{
		"it grows":      {[]string{history("u1"), history(before), history(grown)}, "after 2"},
		"a retry":       {[]string{history(before), history(before)}, "after 1"},
		"it is rewound": {[]string{history(grown), history(before)}, "after 1"},
		"another model": {
			[]string{history(before), strings.Replace(request("x", "other", grown), `"m"`, `"n"`, 1)}, "after 1 model",
		},
		"a tool is added": {[]string{history(before), request("x y z w", "other", grown)}, "after 1 tools w added"},
		"one is removed":  {[]string{history(before), request("x z", "rules", grown)}, "after 1 tools y removed"},
		"all are removed": {[]string{history(before), request("", "rules", grown)}, "after 1 tools x removed"},
		"one is changed":  {[]string{history(before), request("x y2 z", "rules", grown)}, "after 1 tools y changed"},
		"one is moved":    {[]string{history(before), request("z x y", "rules", grown)}, "after 1 tools z moved"},

		"a clock at the top": {
			[]string{request("", "1:00"+long, "u1"), request("", "1:01"+long, before)}, "after 1 system 0",
		},
		"a clock further down": {
			[]string{request("", long+"1:00", "u1"), request("", long+"1:01", before)}, "after 1 system 896",
		},
		"an edited message": {
			[]string{history("u1"), history(before), history("u1 a1 cut a2 u3 a3 u4")}, "after 2 message 3",
		},
		"an edited last message": {[]string{history(before), history("u1 a1 u2 a2 cut a3 u4")}, "after 1 message 5"},
		"an edited reply":        {[]string{history(before), history("u1 acut u2 a2 u3 a3 u4")}, "after 1 message 2"},
		"an edited opening":      {[]string{history(before), history("now a1 u2 a2 u3 a3 u4")}, "after 1 message 1"},
		"a sliding window":       {[]string{history(before), history("u2 a2 u3 a3 u4")}, "after 1 message 1"},

		"nothing in common":          {[]string{history(before), history("other")}, "new"},
		"a title for the same words": {[]string{history("u1"), request("", "title", "u1")}, "new"},
		"a title from a small model": {
			[]string{request("", "rules", "u1"), strings.Replace(request("", "title", "u1"), `"m"`, `"n"`, 1)}, "new",
		},
		"back from a side call":       {[]string{history("u1"), request("", "title", "u1"), history(before)}, "after 1"},
		"a compacted history":         {[]string{history(grown), history("summary a3 u4")}, "new"},
		"sub-agents share a preamble": {[]string{history("context one"), history("context two")}, "new"},
		"two that share a word":       {[]string{history(grown), history("v1 ab v2 ac u4")}, "new"},
		"two that start alike": {
			[]string{history("u1"), history("u1"), history("u1 a1 go"), history("u1 ab go")}, "after 1",
		},
		"a batch shares its examples": {
			[]string{history("example a1 one"), history("example a1 two"), history("example a1 three")}, "after 2",
		},
		"another reply is a branch": {[]string{history(before), history("u1 a1 u2 ab v3")}, "after 1"},
	} {
		t.Run(name, func(t *testing.T) {
			var s session
			var w *prompt.Weight
			for _, body := range c.requests {
				w = s.call(body, modelapi.Facts{})
			}
			testkit.Equal(t, verdict(w), c.want)
		})
	}
}

func TestTheAnswerToAToolBeatsALikeness(t *testing.T) {
	var s session
	s.call(history("u1 a1 took-3ms"), modelapi.Facts{})
	s.asker = s.call(history("u1"), modelapi.Facts{Tools: make([]modelapi.Tool, 1)}).Entry
	testkit.Equal(t, verdict(s.send(history("u1 a1 took-4ms"))), "after 2")
}

func TestItemsAreComparedByMeaning(t *testing.T) {
	const marker = `,"cache_control":{"type":"ephemeral"}`
	var s session
	first := s.send(`{"system":[{"type":"text","text":"s"` + marker + `}],` +
		`"tools":[{"name":"x","input_schema":{"a":1,"b":2}` + marker + `}],"messages":[` +
		`{"role":"user","content":[{"type":"text","text":"u","citations":null` + marker + `}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"r"}]` +
		marker + `}]}]}`)
	second := s.send(`{"tools": [{"input_schema": {"b": 2, "a": 1}, "name": "x"}, ` +
		`{"name": "later", "defer_loading": true}], "system": "s", "messages": [{"content": "u", "role": "user"}, ` +
		`{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "r"}, ` +
		`{"type": "text", "text": "more"}]}]}`)
	testkit.Equal(t, verdict(second), "after 1")
	testkit.Equal(t, []int64{second.Reused, second.Bytes}, []int64{first.Bytes, first.Bytes + int64(len(`"more"`))})
	testkit.Equal(t, second.Parts, []string{"tools/x", "system", "user", "tool_result"})
	if first.Unmarked || !second.Unmarked {
		t.Errorf("Unmarked is %t with cache markers and %t without, want false and true", first.Unmarked, second.Unmarked)
	}
}

func TestOnlyAnthropicIgnoresTheBillingBlock(t *testing.T) {
	for host, want := range map[string]string{"api.anthropic.com": "after 1", "localhost": "after 1 system 0"} {
		s := session{host: host}
		const body = `{"system":[{"type":"text","text":"x-anthropic-billing-header: %d"},{"type":"text","text":"s"}],` +
			`"messages":[{"content":"u"}]}`
		s.send(fmt.Sprintf(body, 1))
		testkit.Equal(t, verdict(s.send(fmt.Sprintf(body, 2))), want)
	}
}

func usage(input, cached int) modelapi.Facts {
	usage := work.Usage{InputTokens: maybe.Of(input), CachedTokens: maybe.Of(cached)}
	return modelapi.Facts{Figures: modelapi.Figures{Usage: usage}}
}

func TestAMissWhereNothingChanged(t *testing.T) {
	const none, marker = -1, `"cache_control":{"type":"ephemeral"},`
	for name, c := range map[string]struct {
		api           modelapi.API
		fields        string
		pause         time.Duration
		input, cached int
		want          string
	}{
		"a hit":                   {modelapi.OpenAIChat, "", time.Hour, 9000, 8000, ""},
		"the server's own":        {modelapi.OpenAIChat, "", time.Minute, 9000, 100, "server"},
		"after a pause":           {modelapi.OpenAIChat, "", 6 * time.Minute, 9000, 0, "expired"},
		"kept for a day":          {modelapi.OpenAIChat, `"prompt_cache_retention":"24h",`, time.Hour, 9000, 0, "server"},
		"too short to cache":      {modelapi.OpenAIChat, "", 0, 900, 0, ""},
		"no figures, so no claim": {modelapi.OpenAIChat, "", time.Hour, 9000, none, ""},
		"marked":                  {modelapi.Anthropic, marker, 6 * time.Minute, 9000, 0, "expired"},
		"marked for an hour":      {modelapi.Anthropic, `"cache_control":{"ttl":"1h"},`, 6 * time.Minute, 9000, 0, "server"},
		"not marked":              {modelapi.Anthropic, "", 0, 9000, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := session{api: c.api}
			s.call("{"+c.fields+history("u1")[1:], usage(c.input, min(c.cached, 0)))
			s.now = s.now.Add(c.pause)
			second := "{" + c.fields + history("u1 a1 u2")[1:]
			s.call(second, modelapi.Facts{}) // A failed attempt changes nothing.
			testkit.Equal(t, s.call(second, usage(c.input, c.cached)).Break, c.want)
		})
	}
}

func TestAConversationThatTheServerHolds(t *testing.T) {
	s := session{api: modelapi.OpenAIResponses}
	const opening = `{"role":"developer","content":"rules"},{"role":"user","content":"u1"}`
	first := s.call(`{"instructions":"i","input":[`+opening+`]}`, modelapi.Facts{ID: "r1", OutputBytes: 100})
	const next = `{"instructions":"i","previous_response_id":"r1","input":"u2"}`
	s.call(next, modelapi.Facts{})
	retry := s.call(next, modelapi.Facts{ID: "r2", OutputBytes: 100})
	testkit.Equal(t, verdict(retry), "after 1")
	testkit.Equal(t, []int64{retry.Reused, retry.Bytes}, []int64{first.Bytes, first.Bytes + 100 + int64(len(`"u2"`))})
	testkit.Equal(t, verdict(s.send(`{"instructions":"j","previous_response_id":"r1","input":"u3"}`)), "after 1 system 0")
	testkit.Equal(t, verdict(s.send(`{"previous_response_id":"never seen","input":"u3"}`)), "unknown")

	// On a new connection the agent sends it all, with the replies that we only knew the size of.
	testkit.Equal(t, verdict(s.send(`{"instructions":"i","input":[`+opening+
		`,{"type":"reasoning"},{"role":"assistant","content":"a1"},`+
		`{"role":"user","content":"u2"},{"role":"assistant","content":"a2"},{"role":"user","content":"v3"}]}`)), "after 3")
}

func TestAnUnknownShapeIsNotWeighed(t *testing.T) {
	var s session
	for _, body := range []string{``, `{"stream":true}`, `{"messages":[]}`, `[1]`, history("u1")[:40]} {
		testkit.Equal(t, verdict(s.send(body)), "unknown")
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManyConversationsStayApartInBoundedMemory(t *testing.T) {
	var s session
	before, past := heapInUse(), strings.Repeat(" a go", 50)
	const live = 1000
	for round := range 2 {
		for i := range live {
			w := s.call(history(fmt.Sprint("context u", i, past, strings.Repeat(" a go", round))), modelapi.Facts{})
			if round > 0 {
				testkit.Equal(t, verdict(w), fmt.Sprint("after ", i+1))
			}
		}
	}
	if used := heapInUse() - before; used > 6<<20 {
		t.Errorf("%d conversations of 100 messages take %d bytes", live, used)
	}
	for i := range 10 * live {
		s.call(history(fmt.Sprint("v", i)), modelapi.Facts{ID: fmt.Sprint(i)})
	}
	testkit.Equal(t, verdict(s.send(history("v0 a u"))), "new")
	testkit.Equal(t, verdict(s.send(history("v9000 a u"))), "after 11001")
}

func FuzzAnyTwoRequests(f *testing.F) {
	f.Add(history("u1"), request("x", "other", "u1 a1 u2"))
	f.Add(`{"input":[{"type":"additional_tools","tools":[{"name":"x"}]},"u"]}`,
		`{"previous_response_id":"r","input":[{"type":"a_output","call_id":"1"}]}`)
	f.Add(`{"contents":[{"parts":[{"functionResponse":{"name":"x"}}]}]}`,
		`{"generate":false,"messages":[{"content":[{"toolResult":{}},{"cachePoint":{}}]}]}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, api := range []modelapi.API{
			modelapi.OpenAIChat, modelapi.OpenAIResponses, modelapi.Anthropic,
			modelapi.Gemini, modelapi.Interactions, modelapi.Bedrock,
		} {
			s := session{api: api}
			for _, body := range []string{first, second, first} {
				var q modelapi.Request
				q.Read(api, "", []byte(body))
				prompt.OutlineOf(&q)
				w := s.send(body)
				if w == nil {
					continue
				}
				w.Replied(&modelapi.Facts{ID: "r", OutputBytes: 1})
				s.asker = w.Entry
				var sum int64
				for _, size := range w.PartBytes {
					sum += size
				}
				if sum != w.Bytes || w.Reused > w.Bytes {
					t.Errorf("%s: parts of %d and %d reused, in %d bytes", api, sum, w.Reused, w.Bytes)
				}
			}
		}
	})
}
