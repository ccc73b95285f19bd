package modelapi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

func read(body, encoding string, step int) modelapi.Facts {
	var r modelapi.Reader
	var contentType string
	if strings.HasPrefix(body, "\x00") {
		contentType = "application/vnd.amazon.eventstream"
	}
	r.Begin(modelapi.Route{API: modelapi.OpenAIChat}, contentType, encoding)
	for piece := range slices.Chunk([]byte(body), step) {
		r.Feed(piece)
	}
	return r.End()
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func zipped(body string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(body))
	_ = w.Close()
	return packed.String()
}

func tokens(facts modelapi.Facts) string {
	return facts.Usage.InputTokens.String() + " " + facts.Usage.OutputTokens.String()
}

const anthropicStart = `{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":100,` +
	`"cache_creation_input_tokens":20,"output_tokens":1}}}`

const (
	chatWord   = `{"created":%d,"choices":[{"delta":{"content":%q},"finish_reason":null}]}`
	geminiWord = `{"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":%d},` +
		`"candidates":[{"content":{"parts":[{"text":%q}]}}]}`
	ollamaWord = `{"model":"m","n":%d,"response":%q,"done":false}`
)

// words returns events of one shape, with text that looks like its framing.
func words(template string, count int) (events []string) {
	texts := []string{"a", `"error":{}`, `\`, "\n\ndata: [DONE]\n\n", "", `"}]}`}
	for i := range count {
		events = append(events, fmt.Sprintf(template, i, texts[i%len(texts)]))
	}
	return events
}

var replies = []struct {
	name, body    string
	token         bool
	tokens, error string
}{
	{
		"chat: nothing new",
		": ping\n\n" + sse(`{"choices":[{"delta":{"role":"assistant","content":""}}]}`, `{"choices":[]}`),
		false, " ", "",
	},
	{"chat: reasoning", sse(`{"choices":[{"delta":{"reasoning_content":"hm"}}]}`), true, " ", ""},
	{"chat: tool name", sse(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"ls"}}]}}]}`), true, " ", ""},
	{
		"chat: reasoning only in the total",
		sse(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":40}}`, "[DONE]"),
		false, "10 30", "",
	},
	{"chat: error", sse(`{"error":{"type":"server_error","message":"x"}}`), false, " ", "server_error"},
	{"chat: error with text for a type", sse(`{"error":{"type":"your key sk-1 is wrong"}}`), false, " ", "_OTHER"},
	{
		"chat: cut number",
		`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n" + `data: {"usage":{"prompt_tokens":12`,
		false, " ", "",
	},
	{"chat: data over two lines", "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}\n\n", true, " ", ""},
	{
		"responses: nothing new",
		sse(`{"type":"response.created","response":{"error":null}}`, `{"type":"response.in_progress"}`),
		false, " ", "",
	},
	{
		"responses: flat error",
		sse(`{"type":"response.created"}`, `{"type":"error","code":"rate_limit_exceeded"}`),
		false, " ", "rate_limit_exceeded",
	},
	{
		"responses: failed",
		sse(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error"}}}`),
		false, " ", "server_error",
	},
	{"anthropic: cache is added",
		sse(anthropicStart, `{"type":"ping"}`, `{"type":"content_block_delta","delta":{"signature":"s"}}`,
			`{"type":"message_delta","usage":{"output_tokens":9}}`, `{"type":"message_stop"}`), false, "125 9", ""},
	{
		"anthropic: a running count is no total",
		sse(anthropicStart, `{"type":"content_block_delta","delta":{"thinking":"hm"}}`),
		true, "125 ", "",
	},
	{
		"anthropic: error",
		sse(anthropicStart) + "event: error\n" + sse(`{"type":"error","error":{"type":"overloaded_error"}}`),
		false, "125 ", "overloaded_error",
	},
	{"gemini: array, thoughts are added",
		`[{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"s"}]}}]},` + "\n" +
			`{"candidates":[{"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":3,"thoughtsTokenCount":40}}]`, false, "9 43", ""},
	{
		"gemini: bare error",
		sse(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`) +
			"{\n \"error\": {\"code\": 503, \"status\": \"UNAVAILABLE\"}\n}\n",
		true, " ", "UNAVAILABLE",
	},
	{
		"ollama",
		`{"model":"m","message":{"content":""},"done":false}` + "\n" +
			`{"model":"m","done":true,"prompt_eval_count":4,"eval_count":6}` + "\n",
		false, "4 6", "",
	},
	{
		"ollama: error",
		`{"model":"m","response":"a","done":false}` + "\n" + `{"error":"out of memory"}` + "\n",
		true, " ", "_OTHER",
	},
	{
		"chat: an error amid a run of one shape",
		sse(slices.Concat(words(chatWord, 9), []string{`{"error":{"type":"server_error"}}`}, words(chatWord, 9))...),
		true, " ", "server_error",
	},
	{
		"gemini: the last of a run has the counts",
		sse(append(words(geminiWord, 12), `{"candidates":[{"finishReason":"STOP"}]}`)...),
		true, "9 11", "",
	},
	{
		"ollama: a run",
		strings.Join(append(words(ollamaWord, 12), `{"model":"m","done":true,"eval_count":6}`, ""), "\n"),
		true, " 6", "",
	},
	{"unknown", "<html>hello</html>", false, " ", ""},
}

func TestFormatsInAnyFraming(t *testing.T) {
	for _, c := range replies {
		t.Run(c.name, func(t *testing.T) {
			want := read(c.body, "", len(c.body))
			testkit.Equal(t, []any{want.HasToken, tokens(want), want.Error}, []any{c.token, c.tokens, c.error})
			for step := 1; step < 20; step++ {
				testkit.Equal(t, read(c.body, "", step), want)
				testkit.Equal(t, read(strings.ReplaceAll(c.body, "\n", "\r\n"), "", step), want)
				testkit.Equal(t, read(strings.ReplaceAll(c.body, "\n", "\r"), "", step), want)
				testkit.Equal(t, read(zipped(c.body), "gzip", step), want)
			}
		})
	}
}

func TestTheLastOfSomeLinesNeedsNoNewline(t *testing.T) {
	const body = `{"model":"m","done":false}` + "\r\n" + `{"model":"m","done":true,"eval_count":6}`
	for cut, want := range []string{" 6", " "} {
		var r modelapi.Reader
		r.Begin(modelapi.RouteOf("/api/chat"), "application/x-ndjson", "")
		r.Feed([]byte(body[:len(body)-cut]))
		facts := r.End()
		testkit.Equal(t, []any{tokens(facts), facts.Cut}, []any{want, cut > 0})
	}
}

func TestOtherPeoplesStreams(t *testing.T) {
	shared := testkit.Shared(t)
	for _, line := range strings.Split(strings.Trim(testkit.Read(t, shared, "streams.expected.tsv"), "\n"), "\n")[1:] {
		want := strings.Split(line, "\t")
		stream := testkit.Read(t, shared, "outside", "streams", filepath.Base(want[0]))
		events := strings.Split(strings.TrimSpace(stream), "\n")
		facts := read(sse(events...), "", 7)
		testkit.Equal(t, want[0]+" "+tokens(facts), strings.Join(want, " "))
		testkit.Equal(t, facts.Error != "", strings.Contains(want[0], "error"))
	}
}

func TestLimits(t *testing.T) {
	usage := sse(`{"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":2}}`, "[DONE]")
	event := func(size int) string {
		return sse(`{"choices":[{"delta":{"content":"` + strings.Repeat("a", size) + `"}}]}`)
	}
	testkit.Equal(t, tokens(read(event(5<<20)+usage, "", 4096)), "1 2")
	testkit.Equal(t, tokens(read(zipped(event(5<<20)+usage), "gzip", 4096)), "1 2")
	for name, facts := range map[string]modelapi.Facts{
		"an event past the limit": read(event(modelapi.MaxEvent)+usage, "", 4096),
		"an unknown encoding":     read(usage, "compress", 10),
		"a broken encoding":       read("this is not gzip at all", "gzip", 3),
	} {
		if !facts.Abandoned {
			t.Errorf("%s: the reading was not abandoned: %+v", name, facts)
		}
	}
	testkit.Equal(t, tokens(read(sse(strings.Repeat("[", 8<<20))+usage, "", 4096)), "1 2")
}

func TestALongStreamTakesConstantMemory(t *testing.T) {
	var r modelapi.Reader
	r.Begin(modelapi.Route{}, "text/event-stream", "")
	heapAfter := func(events int) int64 {
		for range events {
			r.Feed([]byte(sse(`{"choices":[{"delta":{"content":"word"}}]}`)))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	heapAfter(1) // Earlier tests' buffers take two collections to go.
	if before, after := heapAfter(1000), heapAfter(100_000); after > before+64<<10 {
		t.Errorf("the heap grew by %d bytes", after-before)
	}
	testkit.Equal(t, r.End().API, modelapi.OpenAIChat)
}

func FuzzSplitsDoNotMatter(f *testing.F) {
	for _, c := range replies {
		f.Add(c.body, uint8(2))
	}
	for _, c := range figures {
		f.Add(c.body, uint8(2))
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { panic(err) })) // A contained panic is still a fault.
	defer otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
	f.Fuzz(func(t *testing.T, body string, step uint8) {
		want := read(body, "", len(body)+1)
		testkit.Equal(t, read(body, "", int(step)+1), want)
		if !strings.HasPrefix(body, "\x00") {
			testkit.Equal(t, read(zipped(body), "gzip", int(step)+1), want)
		}
		read(body, "gzip", int(step)+1)
	})
}
