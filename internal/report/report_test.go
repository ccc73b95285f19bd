package report_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/testkit"
)

func reportOf(t *testing.T, s *testkit.Sketch, context analysis.Context, width int) string {
	t.Helper()
	var text strings.Builder
	testkit.Must(t, report.Write(&text, analysis.New(s.Spans, context), width))
	return text.String()
}

func textOf(t *testing.T, s *testkit.Sketch) string {
	t.Helper()
	return reportOf(t, s, analysis.Context{}, screen.FullWidth)
}

// inOrder checks that text has the parts one after another.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
		rest = after
	}
}

// service has 8 users, 320 turns and some health checks. Half-way the first token
// goes from 63 to 498 ms, and every tenth turn runs a slow tool.
func service() *testkit.Sketch {
	s := &testkit.Sketch{}
	for i := range int64(320) {
		at, wait, tool := i/8*6000+i%8, 63+i/160*435, int64(20)
		if i%10 == 9 {
			tool = 4000 + i
		}
		turn := s.Trace().Child("POST /chat", at, at+wait+200+tool)
		call := turn.Model("sonnet", at, at+wait+200).Tokens(2000, 40).With(span.Streamed)
		call.Detail.Phases[work.FirstToken] = maybe.Of(time.Duration(wait) * time.Millisecond)
		call.Detail.CachedTokens, call.Detail.ReasoningTokens = maybe.Of(1500), maybe.Of(10)
		turn.Tool("search", at+wait+200, at+wait+200+tool)
		if i%3 == 0 {
			s.Trace().Child("GET /health", at, at+1)
		}
	}
	return s
}

func TestAService(t *testing.T) {
	text := textOf(t, service())
	inOrder(t, text, "320 turns", "  next  ", "\n[", "\n  search", "\nin flight")
	testkit.Has(t, text,
		"peak in flight 8 over the run, 1 in one turn",
		"sonnet 320 2m34s 263 ms 698 ms first token 63.0 ms, 200 tokens/s, 75% cached, 25% reasoning",
		"first token 63.0 ms, 63.0 ms, 498 ms, 498 ms",
		"640,000 in (480,000 from the cache), 12,800 out (3,200 reasoning)",
		"718 ms 2 wire 97% (sonnet)", "slow (p95) 160 4.42 s 2 tool 94% (search), wire 6%", "turn 320 (POST /chat, trace 01")
	if listed := strings.Count(text, "\nsearch "); listed > 4 {
		t.Errorf("one tool has %d lines of the report", listed)
	}
}

func TestASubAgentsCallsStandUnderTheirOwnParent(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 1000)
	first, second := turn.Tool("first", 0, 1000), turn.Tool("second", 10, 1000)
	second.Model("of-second", 20, 900)
	first.Model("of-first", 30, 900)
	_, calls, _ := strings.Cut(textOf(t, &s), "\ncall ")
	inOrder(t, calls, "\nfirst ", "\n  of-first ", "\nsecond ", "\n  of-second ")
}

func TestOwnersAndTheirProcesses(t *testing.T) {
	var s testkit.Sketch
	command := s.Command(9000)
	asker, answerer := command.Proxied("sonnet", 3000, 4000, 1), command.Proxied("sonnet", 8000, 9000, 0)
	asker.Detail.Server = "api.example.com"
	command.Inferred("Bash", asker, answerer)
	command.Child("test.sh", 4100, 7100).With(span.Process)
	command.Child("setup.sh", 100, 2100).With(span.Process | span.Hook | span.Sampled)
	settings := map[string]string{names.NotedPrefix + names.NotedTape: "tape"}
	text := reportOf(t, &s, analysis.Context{Settings: settings}, screen.FullWidth)
	testkit.Has(t, text, "Bash 4.00 s 1 call, inferred test.sh 3.00 s 1 run",
		"(hooks) 2.00 s setup.sh 2.00 s 1 run, sampled (start-up) 1.00 s",
		"inferred an upper bound", "sampled very short runs", "sonnet 2.00 s 2 calls", "replayed")
	testkit.Lacks(t, text, "api.example.com")
}

func TestToolsAskedForTogetherGiveNoPercentile(t *testing.T) {
	var s testkit.Sketch
	command := s.Command(3000)
	asker, answerer := command.Proxied("m", 0, 1000, 2), command.Proxied("m", 2000, 3000, 0)
	command.Inferred("fetch", asker, answerer)
	command.Inferred("fetch", asker, answerer)
	testkit.Has(t, textOf(t, &s), "fetch 2 1.00 s - - at most, 2 not timed apart")
}

func TestThePrompt(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 3000)
	parts := []span.PromptPart{
		{Part: work.PartTools, Name: "Bash", Bytes: 5000}, {Part: work.PartTools, Name: "mcp__my_db__query", Bytes: 2000},
		{Part: work.PartTools, Name: "mcp__my_db__list", Bytes: 1000}, {Part: work.PartSystem, Bytes: 2000},
	}
	turn.Model("title", 0, 100).Detail.Prompt = &span.Prompt{Bytes: maybe.Of(500)}
	first := turn.Model("m", 100, 1000)
	first.Detail.Prompt = &span.Prompt{Bytes: maybe.Of(10_000), Parts: parts}
	turn.Model("m", 2000, 3000).Detail.Prompt = &span.Prompt{
		Bytes: maybe.Of(19_500), Reused: maybe.Of(9000), Continues: first.ID, Break: "message 1",
		Parts: append(parts, span.PromptPart{Part: work.PartToolResult, Name: "Bash", Bytes: 9500}),
	}
	testkit.Has(t, textOf(t, &s),
		"grew from 10.0 kB to 19.5 kB: tool results 9.5 kB, tool definitions 8.0 kB, system 2.0 kB",
		"definitions Bash 5.0 kB", "MCP servers my_db 3.0 kB; results Bash 9.5 kB",
		"30% of the 30.0 kB sent; broken by message (1 call)")
}

func TestWhatAProducerLeavesOutIsNotMadeUp(t *testing.T) {
	var s testkit.Sketch
	call := s.Trace().Model("m", 0, 1000).Tokens(100, 50).With(span.OmitsReasoning)
	call.Detail.Phases[work.FirstToken] = maybe.Of(400 * time.Millisecond)
	text := textOf(t, &s)
	testkit.Has(t, text, "50 out (without the reasoning")
	testkit.Lacks(t, text, "tokens/s", "cached", "from the cache")
}

// crowded draws a run with a great deal of everything, and awkward names.
func crowded(r *rand.Rand) (*testkit.Sketch, analysis.Context) {
	s := &testkit.Sketch{}
	name := func() string {
		return fmt.Sprint([]string{"a", "名前", "\x1b[2J\u202e", strings.Repeat("long-", 30)}[r.IntN(4)], r.IntN(12))
	}
	context := analysis.Context{Settings: map[string]string{"model": name()}}
	for range r.IntN(200) {
		at := r.Int64N(100_000)
		turn := s.Trace().Child(name(), at, at+9000)
		call := turn.Model(name(), at, at+r.Int64N(3000)).Tokens(r.IntN(90_000), r.IntN(900)).
			With(span.Flags(r.IntN(2)) * span.Failed)
		call.Detail.Phases[work.FirstToken], call.Detail.CachedTokens = maybe.Of(r.Int64N(1e9)), maybe.Of(0)
		call.Detail.Prompt = &span.Prompt{
			Bytes: maybe.Of(90_000), Parts: []span.PromptPart{{Part: work.PartTools, Name: name(), Bytes: 90_000}},
		}
		turn.Tool(name(), at+3000, at+3000+r.Int64N(4000)).In(work.Walk+work.Stage(r.IntN(2))*(work.Tool-work.Walk)).
			Model(name(), at+3000, at+3100)
		context.Files = append(context.Files, analysis.File{Path: name() + "/x", Bytes: maybe.Of(10), PackedBytes: 5})
	}
	return s, context
}

func TestAnyRunFitsTwoScreensAndItsWidth(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		s, context := crowded(r)
		width := []int{80, 80, 40, 61}[r.IntN(4)]
		text := reportOf(t, s, context, width)
		testkit.Lacks(t, text, "\x1b", "\u202e")
		lines := strings.Split(strings.TrimSpace(text), "\n")
		if width == screen.FullWidth && len(lines) > 80 {
			t.Fatalf("seed %d: %d lines:\n%s", seed, len(lines), text)
		}
		for _, line := range lines {
			if (&runewidth.Condition{}).StringWidth(line) > width {
				t.Fatalf("seed %d: wider than %d: %s", seed, width, line)
			}
		}
	}
}
