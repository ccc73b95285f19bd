package chart_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
)

// The runs that the page is tried on. Their times are in milliseconds.

const (
	second = int64(1000)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	// monday is 09:00 UTC on 20 November 2023, from a sketch's origin.
	monday = 5*day + 10*hour + 46*minute + 40*second
)

// service has three turns, 10 s apart. In turn N the tool "toolN" takes N seconds,
// after a model call whose first byte comes at 970 ms and first token at 1.27 s.
func service() *analysis.Run {
	var s testkit.Sketch
	for n := int64(1); n <= 3; n++ {
		at := (n - 1) * 10_000
		turn := s.Trace().Child("POST /chat", at, at+1500+n*1000)
		call := turn.Model("sonnet", at, at+1500).Tokens(int(n)*5000, 46).With(span.Streamed | span.Measured)
		call.Detail.CachedTokens = maybe.Of(n * 4000)
		call.Detail.Phases[work.FirstByte] = maybe.Of(970 * time.Millisecond)
		call.Detail.Phases[work.FirstToken] = maybe.Of(300 * time.Millisecond)
		call.Detail.Prompt = &span.Prompt{
			Bytes: maybe.Of(20_000), Parts: []span.PromptPart{{Part: work.PartSystem, Bytes: 20_000}},
		}
		turn.Tool(fmt.Sprint("tool", n), at+1500, at+1500+n*1000)
	}
	return analysis.New(s.Spans, analysis.Context{
		Settings: map[string]string{"cap": "900"},
		Files: []analysis.File{
			{Path: "src/a.go", Bytes: maybe.Of(700), PackedBytes: 700},
			{Path: "docs/b.md", Bytes: maybe.Of(300), PackedBytes: 200},
		},
	})
}

// watched is one turn under stagebar run, in which a tool's process takes most of the time.
func watched() *analysis.Run {
	var s testkit.Sketch
	root := s.Command(12 * second)
	root.Model("sonnet", 1000, 2000)
	root.Tool("Bash", 2000, 9000)
	root.Child("npm test", 2100, 8900).With(span.Process)
	for at := int64(9000); at < 11_900; at += 50 {
		root.Tool("Read", at, at+50)
	}
	root.Model("sonnet", 11_900, 12_000)
	return analysis.New(s.Spans, analysis.Context{})
}

// callsInARow are 5 ms long, and 10 ms apart. All but every 40th are from the cache.
func callsInARow(n int64) *analysis.Run {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 10*n)
	for i := range n {
		call := turn.Model(fmt.Sprint("call-", i), 10*i, 10*i+5).Tokens(1000, 1)
		call.Detail.CachedTokens = maybe.Of(1000 * min(i%40, 1))
	}
	return analysis.New(s.Spans, analysis.Context{})
}

// busy is a service with 700 turns of 30 calls, a second apart.
func busy() *analysis.Run {
	var s testkit.Sketch
	for at := int64(0); at < 700*second; at += second {
		turn := s.Trace().Child("POST /chat", at, at+600)
		for i := range int64(30) {
			turn.Model("sonnet", at+20*i, at+20*i+20)
		}
	}
	return analysis.New(s.Spans, analysis.Context{})
}

// sitting writes the spans of one session, as the reader of an agent's log would.
type sitting struct {
	*testkit.Sketch
	id, project, version, model string
	now                         int64
	turns, context              int
	root                        testkit.Drawn
}

func (s *sitting) add(d testkit.Drawn) testkit.Drawn {
	s.now = max(s.now, (d.End-testkit.Origin)/int64(time.Millisecond))
	s.root.End = max(s.root.End, d.End)
	return d.With(span.Logged)
}

// prompt begins a turn after a pause.
func (s *sitting) prompt(pause int64) {
	s.now, s.turns = s.now+pause, s.turns+1
	trace := s.Trace()
	binary.BigEndian.PutUint64(trace.Trace[8:], uint64(len(s.Spans)))
	s.root = trace.Child(names.SpanTurn, s.now, s.now).With(span.Prompted | span.Logged)
	s.root.Detail.Labels = &span.Labels{Agent: "claude", Conversation: s.id, Project: s.project, Version: s.version}
	s.root.Detail.Number = maybe.Of(s.turns)
}

// ask makes a model call whose context has grown by some tokens. The rest is from the cache.
func (s *sitting) ask(length int64, growth int) testkit.Drawn {
	call := s.add(s.root.Model(cmp.Or(s.model, "claude-opus-4-5"), s.now, s.now+length))
	call.Tokens(s.context+growth, int(length/20)).Detail.CachedTokens = maybe.Of(s.context)
	call.Detail.Agent, call.Detail.Conversation, s.context = "claude", s.id, s.context+growth
	return call
}

// run runs a command, after a wait for approval unless that is 0.
func (s *sitting) run(command string, approval, length int64) testkit.Drawn {
	start := s.now
	tool := s.add(s.root.Tool("Bash", start, start+approval+length))
	tool.Detail.Command = command
	if approval > 0 {
		s.add(tool.Child(work.OwnerApproval, start, start+approval)).In(work.Wait).Detail.Command = command
		tool.Detail.Waited = maybe.Of(approval * int64(time.Millisecond))
	}
	return tool
}

func (s *sitting) hook(length int64) {
	s.add(s.root.Child(work.OwnerHooks, s.now, s.now+length)).In(work.Other).Detail.Command = "format.sh"
}

func (s *sitting) compact(length int64) {
	s.ask(length, 0).With(span.Compaction)
	s.context = 20_000
}

// delegate runs a sub-agent from some start. It asks its model, reads, and asks again.
func (s *sitting) delegate(kind string, start, length int64) {
	tool := s.add(s.root.Tool("Agent", start, start+length))
	for _, at := range []int64{start, start + length*3/5} {
		call := s.add(tool.Model("claude-haiku-4-5", at, at+length*2/5)).Tokens(3000, 100).With(span.SubAgent)
		call.Detail.SubAgentType = kind
	}
	s.add(tool.Tool("Grep", start+length*2/5, start+length*3/5)).In(work.Walk)
}

var agents = findings.Agents{"claude": {Resume: "claude --resume", Instructions: "CLAUDE.md"}}

// week has three sessions. The second turn of the first has one of everything, and the cache misses in it.
func week() *analysis.Run {
	var all testkit.Sketch
	shop := &sitting{Sketch: &all, id: "aaaaaaaa-1", project: "shop", version: "2.1.0", now: monday}
	shop.prompt(0)
	shop.ask(10*second, 150_000)
	shop.run("npm test", 0, 100*second).With(span.MayHaveWaited)
	shop.ask(10*second, 1000)

	shop.prompt(3 * minute)
	shop.ask(5*second, 1000)
	shop.run("npm test", 0, 200*second).With(span.Failed).Detail.Error = "exit 1"
	shop.ask(5*second, 1000)
	start := shop.now
	shop.delegate("Explore", start, 100*second)
	shop.delegate("Plan", start+second, 50*second)
	shop.ask(10*second, 1000).Detail.CachedTokens = maybe.Of(0)
	shop.run("git commit", 2*hour, 10*second)
	shop.now += 20 * second
	shop.compact(30 * second)
	shop.ask(10*second, 1000).Detail.OutputTokens = maybe.Int{}
	shop.hook(10 * second)

	shop.prompt(5 * hour)
	shop.ask(20*second, 1000)

	for i, s := range []*sitting{
		{id: "bbbbbbbb-2", project: "shop", version: "2.1.0", now: monday + day},
		{id: "cccccccc-3", project: "blog", version: "2.2.0", now: monday + 8*day, model: "claude-sonnet-4-5"},
	} {
		s.Sketch = &all
		s.prompt(0)
		s.ask(30*second, 10_000)
		s.run([]string{"npm test", "hugo"}[i], 0, 60*second)
		s.ask(30*second, 1000)
	}
	titles := map[string]string{"cccccccc-3": "Fix the feed"}
	return analysis.New(all.Spans, analysis.Context{Agents: agents, Titles: titles})
}

// workdays has that many sessions of about four turns and a hundred spans, spread over some days.
func workdays(sessions int, days int64) *analysis.Run {
	var all testkit.Sketch
	random := rand.New(rand.NewPCG(1, 2))
	about := func(typical int64) int64 { return 1 + int64(float64(typical)*(0.3+0.7*random.ExpFloat64())) }
	for i := range sessions {
		date := int64(i) * days / int64(sessions)
		if date%7 >= 5 && i%4 > 0 { // Few work at the weekend.
			date -= 2 + random.Int64N(3)
		}
		s := &sitting{
			Sketch: &all, id: fmt.Sprintf("%08x-%d", random.Uint32(), i), now: monday + date*day + random.Int64N(8*hour),
			project: []string{"shop", "shop", "shop", "billing", "billing", "mobile", "docs"}[random.IntN(7)],
			version: fmt.Sprint("2.1.", 30+date/6), model: []string{"", "", "claude-sonnet-4-5"}[random.IntN(3)],
		}
		for range 1 + random.IntN(7) {
			s.prompt(about(2 * minute))
			for range 1 + random.IntN(20) {
				s.ask(about(7*second), int(about(2500)))
				switch chance := random.IntN(100); {
				case chance < 14:
					s.run("npm test", 0, about(55*second))
				case chance < 24:
					s.run("npm run lint", 0, about(9*second))
				case chance < 27:
					s.run("git commit", about(30*second), about(2*second))
				case chance < 30:
					s.delegate("Explore", s.now, about(40*second))
				default:
					s.add(s.root.Tool("Read", s.now, s.now+about(400))).In(work.Pack)
				}
			}
			if s.context > 130_000 {
				s.compact(about(50 * second))
			}
			s.hook(about(6 * second))
		}
	}
	return analysis.New(all.Spans, analysis.Context{Agents: agents})
}

const hostile = `</script></template><img src=x onerror=alert(1)>"'&#` + "\u202e"

// hostileWeek has that text wherever a user's can be.
func hostileWeek() *analysis.Run {
	var all testkit.Sketch
	titles := map[string]string{}
	for i, id := range []string{hostile, "__proto__"} {
		s := &sitting{Sketch: &all, id: id, project: id, version: id, model: id, now: monday + int64(i)*day}
		for range 2 {
			s.prompt(minute)
			s.ask(second, 10_000)
			s.delegate(id, s.now, second)
			tool := s.run(id, minute, minute).With(span.Failed)
			tool.Name, tool.Detail.Error, titles[id] = id, id, hostile
			s.ask(second, 1000)
		}
	}
	return analysis.New(all.Spans, analysis.Context{
		Settings: map[string]string{hostile: hostile}, Notes: []string{hostile}, Titles: titles, Agents: agents,
		Files: []analysis.File{{Path: hostile + "/a", Bytes: maybe.Of(1), PackedBytes: 1}},
	})
}
