package repair_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

const ms = int64(time.Millisecond)

// withAttempts returns the repaired tree, with its turns found and its attempts numbered.
func withAttempts(s *testkit.Sketch) []tree.Node {
	nodes := turns.Find(repair.Apply(s.Spans).Nodes).Nodes
	repair.LinkRetries(nodes, tree.ByStart(nodes))
	return nodes
}

// calls lists each call as "NAME START-END", with what else sets it apart.
func calls(s *testkit.Sketch) (listed []string) {
	nodes := withAttempts(s)
	for _, start := range tree.ByStart(nodes) {
		n := &nodes[start.Index]
		if n.Kind == work.NoCall {
			continue
		}
		text := fmt.Sprintf("%s %d-%d",
			cmp.Or(n.Facts().Model, n.Name), (n.Start-testkit.Origin)/ms, (n.End-testkit.Origin)/ms)
		if n.Facts().InputTokens.Known() {
			text += " in=" + n.Facts().InputTokens.String()
		}
		if n.Attempt > 1 {
			text += fmt.Sprint(" attempt=", n.Attempt)
		}
		if tree.Within(nodes, n) != tree.None {
			text += " within " + nodes[tree.Within(nodes, n)].Name
		}
		listed = append(listed, text)
	}
	return listed
}

// drawnCases are what real producers do, each with the calls that it comes to.
var drawnCases = map[string]struct {
	draw func(s *testkit.Sketch, turn testkit.Drawn)
	want []string
}{
	"two libraries side by side": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("openai/m", 0, 1000).Tokens(100, 5).From(1)
		turn.Model("m-2026", 200, 990).Tokens(100, 5).From(2)
	}, []string{"m-2026 200-990 in=100"}},
	"a duplicate in a trace of its own": {func(s *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("m", 0, 1000).Tokens(100, 5).From(1)
		s.Trace().Model("m", 5, 995).Tokens(10, 5).From(2).Detail.CachedTokens = maybe.Of(90)
	}, []string{"m 5-995 in=10"}},
	"an equal call of another service": {func(s *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("m", 0, 1000).Tokens(100, 5).From(1)
		s.Trace().Child("its turn", 0, 1000).Model("m", 5, 995).Tokens(100, 5).From(2)
	}, []string{"m 0-1000 in=100", "m 5-995 in=100"}},
	"a model and its smaller sibling": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("gpt-4o", 0, 1000).Tokens(100, 5).From(1)
		turn.Model("gpt-4o-mini", 5, 995).Tokens(100, 5).From(2)
	}, []string{"gpt-4o 0-1000 in=100", "gpt-4o-mini 5-995 in=100"}},
	"a fan-out of calls with names of their own": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Child("node", 0, 1000).Model("m", 0, 1000).Tokens(100, 1).Name = "judge_a"
		turn.Child("node", 0, 1000).Model("m", 1, 999).Tokens(100, 1).Name = "judge_b"
	}, []string{"m 0-1000 in=100", "m 1-999 in=100"}},
	"a duplicate that the SDK tries twice": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("m", 0, 4000).Tokens(100, 5).From(1)
		turn.Model("m", 2, 300).With(span.Failed).From(2)
		turn.Model("m", 2500, 3998).Tokens(100, 5).From(2)
	}, []string{"m 2-300", "m 2500-3998 in=100 attempt=2"}},
	"duplicates of the same length": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("m", 0, 1000).From(1)
		turn.Model("m", 0, 1000).Tokens(100, 5).From(2)
	}, []string{"m 0-1000 in=100"}},
	"a fan-out of equal calls": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Child("a", 0, 1000).Model("m", 0, 1000).Tokens(100, 5)
		turn.Child("b", 1, 999).Model("m", 1, 999).Tokens(100, 5)
	}, []string{"m 0-1000 in=100", "m 1-999 in=100"}},
	"a fan-out that two libraries describe": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		for i := range int64(2) {
			turn.Model("m", i, 1000).Tokens(100, 5).From(1)
			turn.Model("m", 10+i, 990).Tokens(100, 5).From(2)
		}
	}, []string{"m 10-990 in=100", "m 11-990 in=100"}},
	"two providers at once": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("gpt", 0, 1000).From(1)
		turn.Model("claude", 1, 999).From(2)
	}, []string{"gpt 0-1000", "claude 1-999"}},
	"a tool that the agent, an MCP client and its server describe": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Tool("mcp__git__log", 0, 900).Child("connect", 0, 890).Tool("log", 400, 890).Tool("log", 600, 700)
	}, []string{"mcp__git__log 0-900"}},
	"a sub-agent that calls the tool that runs it": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		task := turn.Tool("task", 0, 900)
		task.Model("m", 0, 300)
		task.Tool("task", 300, 600)
	}, []string{"task 0-900", "m 0-300 within task", "task 300-600 within task"}},
	"a sub-agent beside its tool": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Child("main", 0, 5000).With(span.Agent).Tool("ask", 1000, 5000)
		turn.Child("helper", 1001, 4999).With(span.Agent).Model("m", 1002, 4998)
	}, []string{"ask 1000-5000", "m 1002-4998 within ask"}},
	"three sub-agents in turn": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Tool("ask", 0, 3000)
		for _, start := range []int64{0, 1000, 2000} {
			turn.Child("helper", start, start+990).With(span.Agent).Model("m", start+1, start+989)
		}
	}, []string{"ask 0-3000", "m 1-989 within ask", "m 1001-1989 within ask", "m 2001-2989 within ask"}},
	"a duplicate whose stream is closed late": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Model("anthropic.claude", 10, 2008).Tokens(100, 5).From(1)
		turn.Model("us.anthropic.claude", 22, 2011).Tokens(100, 5).From(2)
	}, []string{"us.anthropic.claude 22-2011 in=100"}},
	"an agent that outlasts a tool": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Tool("ask", 1000, 5000)
		turn.Child("helper", 1001, 6000).With(span.Agent).Model("m", 1002, 4998)
	}, []string{"ask 1000-5000", "m 1002-4998"}},
	"a total over calls that have their own": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		total := turn.Model("m", 0, 1000).Tokens(300, 9)
		total.Model("m", 0, 400).Tokens(100, 5)
		total.Model("m", 500, 1000)
	}, []string{"m 0-400 in=100", "m 500-1000"}},
	"usage on the span of the last event": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		outer := turn.Model("m", 0, 1500)
		outer.Model("", 5, 700)
		outer.Child("stream", 6, 1500).Child("event", 650, 699).Tokens(100, 5).With(span.TellsUsage)
	}, []string{"m 5-700 in=100"}},
	"the proxy's request beside the agent's inner span": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		outer := turn.Model("m", 0, 1500)
		outer.Model("m", 5, 700)
		outer.Proxied("m", 7, 698, 0)
	}, []string{"m 7-698"}},
	"an agent that stamps its span after the request has gone": {func(s *testkit.Sketch, turn testkit.Drawn) {
		run := s.Command(3000)
		for i, late := range []int64{2, 40, 300} {
			start := int64(i) * 1000
			run.Proxied("m", start, start+700, 0)
			turn.Model("m", start+late, start+710).Tokens(100, 5)
		}
	}, []string{"m 0-700 in=100", "m 1000-1700 in=100", "m 2000-2700 in=100"}},
	"a late span that stays open through the tools": {func(s *testkit.Sketch, turn testkit.Drawn) {
		s.Command(3000).Proxied("m", 0, 700, 0)
		turn.Model("m", 10, 2200).Tokens(100, 5)
	}, []string{"m 0-700 in=100"}},
	"quick tools by a clock that is ahead": {func(s *testkit.Sketch, turn testkit.Drawn) {
		run := s.Command(3000)
		first, second := run.Proxied("m", 0, 700, 1), run.Proxied("m", 710, 1400, 1)
		third := run.Proxied("m", 1410, 2100, 0)
		run.Inferred("Read", first, second)
		run.Inferred("Read", second, third)
		turn.Tool("Read", 732, 738)
		turn.Tool("Read", 1432, 1438)
	}, []string{"m 0-700", "m 710-1400", "Read 732-738", "m 1410-2100", "Read 1432-1438"}},
	"a side call that only the proxy saw, just before the agent's": {func(s *testkit.Sketch, turn testkit.Drawn) {
		run := s.Command(3000)
		run.Proxied("m", 0, 700, 0)
		run.Proxied("m", 21, 720, 0)
		turn.Model("m", 20, 721).Tokens(100, 5)
	}, []string{"m 0-700", "m 21-720 in=100"}},
	"a later call to a model that has no proxy": {func(s *testkit.Sketch, turn testkit.Drawn) {
		s.Command(3000).Proxied("small", 0, 700, 0)
		turn.Model("big", 20, 710)
	}, []string{"small 0-700", "big 20-710"}},
	"several attempts in one span": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		call := turn.Model("m", 0, 3000).Tokens(100, 5)
		call.Detail.Attempts = &[]int64{call.Start, call.Start + 800*ms, call.Start + 2300*ms}
	}, []string{"m 0-800", "m 800-2300 attempt=2", "m 2300-3000 in=100 attempt=3"}},
	"the agent's own span of an inferred tool": {func(s *testkit.Sketch, _ testkit.Drawn) {
		run := s.Command(3000)
		first, second := run.Proxied("m", 0, 700, 2), run.Proxied("m", 2000, 2700, 0)
		run.Inferred("Read", first, second)
		run.Inferred("Bash", first, second)
		s.Trace().Tool("Bash", 680, 1500)
	}, []string{"m 0-700", "Bash 680-1500", "Read 700-2000", "m 2000-2700"}},
	"a tool that the agent knows by another name": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		turn.Inferred("search_web", turn.Proxied("m", 0, 700, 1), turn.Proxied("m", 2000, 2700, 0))
		turn.Tool("web", 710, 1500)
	}, []string{"m 0-700", "web 710-1500", "m 2000-2700"}},
	"another user's tool of the same name": {func(s *testkit.Sketch, turn testkit.Drawn) {
		turn.Inferred("web", turn.Proxied("m", 0, 700, 1), turn.Proxied("m", 2000, 2700, 0))
		s.Trace().Child("other turn", 0, 3000).Tool("web", 710, 1500)
	}, []string{"m 0-700", "web 700-2000", "web 710-1500", "m 2000-2700"}},
	"a tool that both the transport and the proxy infer": {func(_ *testkit.Sketch, turn testkit.Drawn) {
		first, second := turn.Model("m", 0, 700).With(span.Measured), turn.Model("m", 2000, 2700).With(span.Measured)
		turn.Inferred("web", first, second)
		first.Inferred("web", first.Proxied("m", 1, 699, 1), second.Proxied("m", 2001, 2699, 0))
	}, []string{"m 0-700", "web 700-2000", "m 2000-2700"}},
}

func TestEachCallCountsOnce(t *testing.T) {
	for name, c := range drawnCases {
		t.Run(name, func(t *testing.T) {
			s := &testkit.Sketch{}
			c.draw(s, s.Trace().Child("turn", 0, 6000))
			testkit.Equal(t, calls(s), c.want)
		})
	}
}

func TestRetries(t *testing.T) {
	type attempt struct {
		stated, size int
		failure      string
	}
	for name, c := range map[string]struct {
		attempts []attempt
		want     []int32
	}{
		"numbered":                     {[]attempt{{1, 90, "529"}, {2, 90, "529"}, {3, 90, ""}}, []int32{1, 2, 3}},
		"not numbered":                 {[]attempt{{-1, 90, "503"}, {-1, 90, ""}, {-1, 90, ""}}, []int32{1, 2, 1}},
		"each called the first":        {[]attempt{{1, 90, "529"}, {1, 90, "529"}, {1, 90, ""}}, []int32{1, 2, 3}},
		"a first that is believed":     {[]attempt{{1, 90, "529"}, {2, 90, "529"}, {1, 90, ""}}, []int32{1, 2, 1}},
		"after a timeout":              {[]attempt{{-1, 90, "canceled"}, {-1, 90, ""}}, []int32{1, 2}},
		"another request":              {[]attempt{{1, 90, "529"}, {1, 95, ""}}, []int32{1, 1}},
		"after a side call":            {[]attempt{{1, 90, "529"}, {1, 10, ""}, {1, 90, ""}}, []int32{1, 1, 2}},
		"after an error that is final": {[]attempt{{-1, 90, "401"}, {-1, 90, ""}}, []int32{1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &testkit.Sketch{}
			turn := s.Trace().Child("turn", 0, 6000)
			for i, a := range c.attempts {
				call := turn.Proxied("m", int64(i)*1000, int64(i)*1000+200, 0)
				call.Detail.Attempt, call.Detail.BytesOut, call.Detail.Error = maybe.Of(a.stated), maybe.Of(a.size), a.failure
				if a.failure != "" {
					call.With(span.Failed)
				}
			}
			var got []int32
			for _, n := range withAttempts(s)[1:] {
				got = append(got, n.Attempt)
			}
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestAToolsLengthLeavesOutItsWaitForAPerson(t *testing.T) {
	s := &testkit.Sketch{}
	s.Trace().Tool("Bash", 0, 31_500).Child("approval", 0, 30_000).In(work.Wait)
	testkit.Equal(t, repair.Apply(s.Spans).Nodes[0].Length(), 1500*time.Millisecond)
}

func TestRecordsAreLeftAsTheyWere(t *testing.T) {
	s := &testkit.Sketch{}
	outer := s.Trace().Model("m", 0, 1000).Tokens(100, 5)
	inner := outer.Model("", 10, 990)
	first := calls(s)
	testkit.Equal(t, inner.Detail, span.NewDetail())
	testkit.Equal(t, calls(s), first)
}

func TestCallsThatStartTogetherArePairedByTheirTokens(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(2000)
	turn := s.Trace().Child("turn", 0, 2000)
	turn.Model("m", 100, 1110).Tokens(14_000, 80)
	turn.Model("m", 100, 1120).Tokens(1000, 20).With(span.Aside)
	run.Proxied("m", 101, 1110, 0).Tokens(1000, 20)
	run.Proxied("m", 102, 1109, 1).Tokens(14_000, 80)
	asides := map[int64]bool{}
	for _, n := range repair.Apply(s.Spans).Nodes {
		if n.Kind == work.ModelCall {
			asides[n.Facts().InputTokens.N()] = n.Has(span.Aside)
		}
	}
	testkit.Equal(t, asides, map[int64]bool{1000: true, 14_000: false})
}

func TestTwoLibrariesSpansOfAShortToolAreOneCall(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 2000)
	turn.Tool("grep", 1008, 1024).From(1)
	turn.Child("resolve", 200, 235).Tool("grep", 1013, 1023).From(2).With(span.ToolsCore)
	calls := 0
	for _, n := range repair.Apply(s.Spans).Nodes {
		if n.Kind == work.ToolCall {
			calls++
		}
	}
	testkit.Equal(t, calls, 1)
}
