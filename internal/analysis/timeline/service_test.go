package timeline_test

import (
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func callsByTurn(t *timeline.Timeline) []int {
	counts := make([]int, len(t.Turns))
	for _, call := range t.Calls {
		counts[call.Turn]++
	}
	return counts
}

func timeOf(t *timeline.Timeline, stage work.Stage) (total time.Duration) {
	for _, owner := range t.Owners {
		if owner.Stage == stage {
			total += owner.Time
		}
	}
	return total
}

// loopOf adds two model calls of 100 ms, with a tool between them.
func loopOf(under testkit.Drawn, tool string, start, end int64) (first, between testkit.Drawn) {
	first = under.Proxied("m", start, start+100, 1)
	return first, under.Inferred(tool, first, under.Proxied("m", end-100, end, 0))
}

func TestEachUserOfAServiceHasTheSubAgentThatItsToolStarted(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(9000)
	run.Child("listening", 500, 9000).With(span.Listening)
	for _, start := range []int64{3000, 3050} { // Each sub-agent lies within both tools.
		_, task := loopOf(run, "task", start, start+3000)
		first, _ := loopOf(run, "lookup", start+500, start+1500)
		task.Detail.Started = &[]uint64{first.ID}
	}
	loopOf(run, "lookup", 4700, 5200) // So does a third user's whole turn.
	got := timeline.Analyze(s.Spans)
	checkSums(t, got)
	testkit.Equal(t, callsByTurn(got), []int{6, 6, 3})
	testkit.Equal(t, timeOf(got, work.Idle), (2500+2950)*time.Millisecond)
	testkit.Equal(t, timeOf(got, work.Other), 500*time.Millisecond)
}

func TestATraceparentTiesASubAgentToItsUser(t *testing.T) {
	s := &testkit.Sketch{}
	s.Command(9000).Child("listening", 0, 9000).With(span.Listening)
	for _, start := range []int64{3000, 3050} {
		request := s.Trace()
		request.ID = 1 << 40 // The agent's span, which never comes.
		loopOf(request, "task", start, start+3000)
		loopOf(request, "lookup", start+500, start+1500)
	}
	testkit.Equal(t, callsByTurn(timeline.Analyze(s.Spans)), []int{6, 6})
}

func TestTheSameWordsInALongerTurnMakeNoSubAgent(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(9000)
	_, search := loopOf(run, "search", 1000, 3000)
	first, _ := loopOf(run, "lookup", 2000, 5000)
	search.Detail.Started = &[]uint64{first.ID}
	testkit.Equal(t, callsByTurn(timeline.Analyze(s.Spans)), []int{3, 3})
}

func TestAnInferredToolYieldsOnlyToItsOwnTurn(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(2000)
	loopOf(run, "bash", 0, 1200)
	run.Proxied("m", 100, 2000, 0)
	testkit.Equal(t, timeOf(timeline.Analyze(s.Spans), work.Tool), 500*time.Millisecond)
}

func TestAnAgentThatSendsItsOnePromptToItselfIsNoService(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(5000)
	run.Child("GET /config", 500, 510).With(span.Served)
	run.Child("POST /prompt", 2000, 4000).With(span.Served).Model("m", 3000, 4000)
	testkit.Equal(t, timeOf(timeline.Analyze(s.Spans), work.Idle), 0)
}
