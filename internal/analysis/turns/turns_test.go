package turns_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
)

const ms = int64(time.Millisecond)

func find(s *testkit.Sketch) turns.Partition { return turns.Find(repair.Apply(s.Spans).Nodes) }

// list lists each turn and each stretch of a person's time, as "START-END".
func list(s *testkit.Sketch) (listed []string) {
	found := find(s)
	for _, turn := range found.Turns {
		listed = append(listed, fmt.Sprintf("turn %d-%d", (turn.Start-testkit.Origin)/ms, (turn.End-testkit.Origin)/ms))
	}
	for _, n := range found.Nodes {
		if n.Stage == work.Wait {
			listed = append(listed, fmt.Sprintf("wait %d-%d", (n.Start-testkit.Origin)/ms, (n.End-testkit.Origin)/ms))
		}
	}
	return listed
}

// prompt draws a request, its tool and the answer as the proxy sees them. It takes 2,000 ms.
func prompt(run testkit.Drawn, start int64) {
	run.Inferred("Bash", run.Proxied("main", start, start+700, 1), run.Proxied("main", start+1300, start+2000, 0))
}

func TestTurns(t *testing.T) {
	for name, c := range map[string]struct {
		draw func(s *testkit.Sketch)
		want []string
	}{
		"a health check is none": {func(s *testkit.Sketch) {
			s.Trace().Child("GET /health", 0, 5)
			s.Trace().Child("POST /chat", 10, 900).Model("m", 20, 800)
		}, []string{"turn 10-900"}},
		"a trace for each step": {func(s *testkit.Sketch) {
			s.Command(9000)
			s.Trace().Model("router", 3000, 3700)
			for _, start := range []int64{3800, 5800} {
				s.Trace().Model("main", start, start+700)
				s.Trace().Child("schedule", start+700, start+1900).Tool("glob", start+710, start+1890)
			}
			s.Trace().Model("main", 7800, 8500)
		}, []string{"turn 3000-8500"}},
		"a trace for each step, and the proxy": {func(s *testkit.Sketch) {
			prompt(s.Command(9000), 1000)
			s.Trace().Child("schedule", 1700, 2290).Tool("Bash", 1710, 2280)
		}, []string{"turn 1000-3000"}},
		"a title, long before the first request": {func(s *testkit.Sketch) {
			run := s.Command(30_000)
			run.Proxied("small", 3000, 3700, 0)
			prompt(run, 20_000)
		}, []string{"turn 3000-22000"}},
		"prompts one after another": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			prompt(run, 1000)
			prompt(run, 3001)
		}, []string{"turn 1000-3000", "turn 3001-5001"}},
		"several users at once": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			prompt(run, 1000)
			prompt(run, 1500)
		}, []string{"turn 1000-3000", "turn 1500-3500"}},
		"a user whose tool runs within another's": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			run.Inferred("slow", run.Proxied("main", 0, 700, 1), run.Proxied("main", 5000, 5700, 0))
			second := run.Proxied("main", 1000, 1700, 1)
			run.Inferred("quick", run.Proxied("main", 100, 800, 1), second)
			run.Inferred("quick", second, run.Proxied("main", 2000, 2700, 0))
		}, []string{"turn 0-5700", "turn 100-2700"}},
		"a timeout, and then another prompt after a cancel": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			for i, size := range []int{90, 90, 120} {
				start := int64(i) * 1000
				call := run.Proxied("main", start, start+500, 0).With(span.Failed)
				call.Detail.Error, call.Detail.BytesOut = names.ErrorCanceled, maybe.Of(size)
				call.Detail.Prompt = &span.Prompt{Bytes: maybe.Of(size), Continues: 99}
			}
		}, []string{"turn 0-1500", "turn 2000-2500"}},
		"a socket that is opened ahead, in a span of the agent's": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			handshake := run.Child("connect", 990, 1000).Proxied("", 990, 1000, 0)
			handshake.Name, handshake.Kind = names.CallHandshake, work.HTTPCall
			prompt(run, 1000)
			prompt(run, 1500)
		}, []string{"turn 990-3000", "turn 1500-3500"}},
		"a sub-agent": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			run.Inferred("Task", run.Proxied("main", 0, 700, 1), run.Proxied("main", 3100, 3800, 0))
			prompt(run, 1000)
		}, []string{"turn 0-3800"}},
		"plain calls that nothing tells apart": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			run.Proxied("m", 100, 800, 0)
			run.Proxied("m", 900, 1600, 0)
		}, []string{"turn 100-1600"}},
		"an agent that asks for its tools in plain text": {func(s *testkit.Sketch) {
			run := s.Command(9000)
			run.Proxied("m", 900, 1600, 0).Detail.Prompt = &span.Prompt{Continues: run.Proxied("m", 100, 800, 0).ID}
			s.Spans[2].Detail.Prompt = &span.Prompt{}
		}, []string{"turn 100-1600"}},
		"a service whose turns end with a stage": {func(s *testkit.Sketch) {
			s.Command(9000)
			for _, start := range []int64{100, 1100} {
				turn := s.Trace().Child("turn", start, start+1000)
				turn.Model("m", start+10, start+800)
				turn.Child("apply", start+800, start+990).In(work.Apply)
			}
		}, []string{"turn 100-1100", "turn 1100-2100"}},
		"a person at a terminal": {func(s *testkit.Sketch) {
			run := s.Command(60_000)
			run.Child("terminal", 500, 59_000).With(span.Terminal)
			run.Child("git status", 30_000, 30_400).With(span.Process)
			run.Proxied("small", 600, 900, 0) // a check of the quota
			prompt(run, 30_400)
			prompt(run, 50_000)
		}, []string{
			"turn 30400-32400", "turn 50000-52000",
			"wait 500-600", "wait 900-30000", "wait 32400-50000", "wait 52000-59000",
		}},
		"one span around a whole session": {func(s *testkit.Sketch) {
			run := s.Command(30_000)
			run.Child("terminal", 0, 30_000).With(span.Terminal)
			session := run.Child("session", 100, 29_000)
			for _, start := range []int64{10_000, 20_000} {
				turn := session.Child("turn", start-300, start+2100)
				turn.Model("m", start, start+700)
				turn.Tool("exec", start+700, start+1300)
				turn.Model("m", start+1300, start+2000)
			}
		}, []string{"turn 9700-12100", "turn 19700-22100", "wait 0-9700", "wait 12100-19700", "wait 22100-30000"}},
		"a tool that was declined": {func(s *testkit.Sketch) {
			run := s.Command(30_000)
			run.Child("terminal", 0, 30_000).With(span.Terminal)
			first, second := s.Trace().Child("interaction", 0, 5000), s.Trace().Child("interaction", 20_000, 30_000)
			first.Tool("Bash", 700, 5000)
			run.Inferred("Bash", first.Proxied("m", 0, 700, 1), second.Proxied("m", 20_100, 30_000, 0))
		}, []string{"turn 0-5000", "turn 20000-30000", "wait 5000-20000"}},
		"a long approval": {func(s *testkit.Sketch) {
			s.Command(30_000).Child("terminal", 0, 30_000).With(span.Terminal)
			s.Trace().Model("m", 0, 700)
			s.Trace().Tool("shell", 20_000, 21_000)
			s.Trace().Model("m", 21_010, 30_000)
		}, []string{"turn 0-30000"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &testkit.Sketch{}
			c.draw(s)
			testkit.Equal(t, list(s), c.want)
		})
	}
}

func TestATraceSelectsItsWholeTurn(t *testing.T) {
	s := &testkit.Sketch{}
	first, second := s.Trace().Model("m", 0, 10), s.Trace().Tool("t", 10, 20)
	health := s.Trace().Child("GET /health", 5, 6)
	s.Trace().Child("POST /chat", 30, 40).Model("m", 31, 39)
	found := find(s)
	selected := found.SelectTrace(slices.Clone(s.Spans), second.Trace)
	selected = slices.DeleteFunc(selected, func(s *span.Span) bool { return s.Has(span.OneTurn) })
	testkit.Equal(t, selected, []*span.Span{first.Span, second.Span})
	testkit.Equal(t, found.SelectTrace(slices.Clone(s.Spans), health.Trace), []*span.Span{health.Span})
}

func TestTheCurrentTurnIsTheLastToBeginOfThoseUnderWay(t *testing.T) {
	s := &testkit.Sketch{}
	for start, end := range []int64{100, 100, 50} {
		s.Trace().Child("turn", int64(start), end).Model("m", 10, 20)
	}
	current, underWay := find(s).Current(testkit.Origin+100*ms, true)
	testkit.Equal(t, []int{current, underWay}, []int{1, 2})
	current, underWay = find(s).Current(testkit.Origin+100*ms, false)
	testkit.Equal(t, []int{current, underWay}, []int{2, 0})
}

func TestAPendingTurnGoesOnUntilTheParentOfItsLateSpansComes(t *testing.T) {
	root := (&testkit.Sketch{}).Trace().Child("submit", 0, 10)
	loop := root.Child("loop", 5, 900)
	var p turns.Pending
	var goesOn []bool
	for _, arrives := range []testkit.Drawn{root, loop.Model("m", 20, 800), loop} {
		p.Add(arrives.Span)
		goesOn = append(goesOn, p.GoesOn())
	}
	testkit.Equal(t, goesOn, []bool{false, true, false})
}
