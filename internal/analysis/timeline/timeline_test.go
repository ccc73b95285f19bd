package timeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	tick   = int64(time.Millisecond)
	origin = 1_700_000_000_000_000_123 // off the millisecond, as Go's times are
	ticks  = 40
)

func newSpan(id, parent uint64, stage work.Stage, kind work.Kind, start, end int64) *span.Span {
	return &span.Span{ID: id, Parent: parent, Stage: stage, Kind: kind, Start: origin + start*tick, End: origin + end*tick}
}

func detail() *span.Detail {
	return span.NewDetail()
}

// randomSpans makes a forest in which children may outlive their parents.
func randomSpans(r *rand.Rand) (spans []*span.Span) {
	for i := range uint64(1 + r.IntN([]int{6, 25, 150}[r.IntN(3)])) {
		start := r.Int64N(ticks)
		s := newSpan(i+1, r.Uint64N(i+1), work.Stage(r.IntN(int(work.Other))), work.NoCall,
			start, start+r.Int64N(ticks-start+1))
		s.Name = fmt.Sprint("name", r.IntN(3))
		switch s.Stage {
		case work.Tool:
			s.Kind, s.Flags = work.ToolCall, span.Measured
		case work.Wire:
			s.Kind, s.Flags, s.Detail = work.HTTPCall, span.Measured, detail()
			s.Detail.Phases[work.Queue] = maybe.Of(tick * r.Int64N(3))
		default:
		}
		spans = append(spans, s)
	}
	return spans
}

// bruteForce follows the definitions word for word, one tick at a time.
func bruteForce(spans []*span.Span) (times map[work.Stage]float64, owned map[string]float64, levels [ticks]int) {
	above := func(s *span.Span) (chain []*span.Span) {
		for ; s.Parent != 0; chain = append(chain, s) {
			s = spans[s.Parent-1]
		}
		return chain
	}
	stageOf := func(s *span.Span) work.Stage {
		if s.Kind == work.HTTPCall &&
			slices.ContainsFunc(above(s), func(a *span.Span) bool { return a.Kind == work.ToolCall }) {
			return work.Tool
		}
		return s.Stage
	}
	ownerOf := func(s *span.Span) string {
		if stageOf(s) != s.Stage {
			chain := above(s)
			s = chain[slices.IndexFunc(chain, func(a *span.Span) bool { return a.Kind == work.ToolCall })]
		}
		return s.Stage.String() + " " + s.Name
	}
	innermost := func(is func(*span.Span) bool) (found []*span.Span) {
		hidden := map[*span.Span]bool{}
		for _, s := range spans {
			for _, a := range above(s) {
				hidden[a] = hidden[a] || is(s)
			}
		}
		return slices.DeleteFunc(slices.Clone(spans), func(s *span.Span) bool { return !is(s) || hidden[s] })
	}
	first, last := int64(math.MaxInt64), int64(0)
	for _, s := range spans {
		first, last = min(first, s.Start), max(last, s.End)
	}
	times, owned = map[work.Stage]float64{}, map[string]float64{}
	for now := first; now < last; now += tick {
		open := func(s *span.Span) bool { return s.Start <= now && now < s.End }
		owners := innermost(func(s *span.Span) bool { return open(s) && s.Stage != work.NoStage })
		isWait := func(s *span.Span) bool { return s.Stage == work.Wait }
		if atWork := slices.DeleteFunc(slices.Clone(owners), isWait); len(atWork) > 0 {
			owners = atWork // A wait counts only where it holds the agent up.
		}
		for _, s := range owners {
			times[stageOf(s)] += 1 / float64(len(owners))
			owned[ownerOf(s)] += 1 / float64(len(owners))
		}
		if len(owners) == 0 && slices.ContainsFunc(spans, open) {
			times[work.Other]++
		} else if len(owners) == 0 {
			times[work.Idle]++
		}
		for _, s := range innermost(func(s *span.Span) bool {
			return open(s) && (s.Stage == work.Wait || s.Kind != work.NoCall && now >= s.Start+s.Facts().Phases[work.Queue].N())
		}) {
			if s.Stage != work.Wait {
				levels[(now-first)/tick]++
			}
		}
	}
	return times, owned, levels
}

func TestAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		spans := randomSpans(r)
		got := timeline.Analyze(spans)
		times, owned, levels := bruteForce(spans)
		checkSums(t, got)
		for _, owner := range got.Owners {
			want := owned[owner.Stage.String()+" "+owner.Name]
			if ms := float64(owner.Time) / float64(tick); owner.Stage < work.Other && math.Abs(ms-want) > 0.0021 {
				t.Fatalf("seed %d: %s %s has %v ms, want %v", seed, owner.Stage, owner.Name, ms, want)
			}
		}

		// The time between calls that have no parent is their turn's, which the brute force knows nothing of.
		if slices.ContainsFunc(got.Turns, func(turn timeline.Turn) bool { return turn.Joined }) {
			between := max(float64(got.Rows.Stage(work.Other))/float64(tick)-times[work.Other], 0)
			times[work.Other], times[work.Idle] = times[work.Other]+between, times[work.Idle]-between
		}
		var wall float64
		for stage := work.Walk; stage <= work.Idle; stage++ {
			if ms := float64(got.Rows.Stage(stage)) / float64(tick); math.Abs(ms-times[stage]) > 0.0011 {
				t.Fatalf("seed %d: %s has %v ms, want %v", seed, stage, ms, times[stage])
			}
			wall += times[stage]
		}
		testkit.Equal(t, got.Rows.Wall(), time.Duration(math.Round(wall))*time.Millisecond)
		var phases time.Duration
		for phase := range work.Unphased + 1 {
			phases += got.Rows.Phase(phase)
		}
		testkit.Equal(t, phases, got.Rows.Stage(work.Wire))

		var gotLevels [ticks]int
		for i, step := range got.Occupancy {
			if step.InFlight < 0 || i == len(got.Occupancy)-1 && step.InFlight != 0 ||
				i > 0 && step.InFlight == got.Occupancy[i-1].InFlight {
				t.Fatalf("seed %d: occupancy is %v", seed, got.Occupancy)
			}
			for at := int64(step.At) / tick; at < ticks; at++ {
				gotLevels[at] = step.InFlight
			}
		}
		testkit.Equal(t, gotLevels, levels)

		again := append(slices.Clone(spans), spans[:len(spans)/2]...)
		r.Shuffle(len(again), func(i, j int) { again[i], again[j] = again[j], again[i] })
		testkit.Equal(t, timeline.Analyze(again), got)
		if t.Failed() {
			t.Fatal("with seed ", seed)
		}
	}
}

func TestBrokenTreesStillAddUp(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 2))
		spans := randomSpans(r)
		anyID := func() uint64 { return r.Uint64N(uint64(len(spans)) + 3) }
		for _, s := range spans {
			// Loops, missing parents, ends before starts, and every dialect's flags.
			s.Parent, s.End, s.Source = anyID(), s.End-r.Int64N(4)*tick, uint16(r.IntN(2))
			s.Flags = span.Flags(r.Uint32()&r.Uint32()&r.Uint32()) &^ (span.Command | span.OneTurn)
			s.Kind, s.Trace[0], s.Detail = work.Kind(r.IntN(4)), byte(r.IntN(3)/2), detail()
			s.Detail.Links = span.Links{AskedBy: anyID(), AnsweredBy: anyID()}
			if r.IntN(9) == 0 {
				s.Detail.Attempts = &[]int64{s.Start, origin + r.Int64N(ticks)*tick, origin + r.Int64N(ticks)*tick}
			}
		}
		if seed%2 == 0 {
			spans[0].Flags, spans[0].Stage, spans[0].Kind = span.Command|span.Pass, work.NoStage, work.NoCall
		}
		got := timeline.Analyze(spans)
		testkit.Equal(t, got.Spans, len(spans))
		testkit.Equal(t, got.Rows.Wall(), time.Duration(got.End-got.Start))
		checkSums(t, got)
		if n := len(got.Occupancy); n > 0 && got.Occupancy[n-1].InFlight != 0 {
			t.Errorf("occupancy ends at %v", got.Occupancy[n-1])
		}
		if t.Failed() {
			t.Fatal("with seed ", seed)
		}
	}
}

// checkSums checks that owners add up to their stage, and a turn's stages to its length.
func checkSums(t *testing.T, got *timeline.Timeline) {
	t.Helper()
	var owned [work.Idle + 1]time.Duration
	for _, owner := range got.Owners {
		owned[owner.Stage] += owner.Time
		rest := owner.Time
		for _, process := range owner.Processes {
			rest -= process.Time
		}
		if rest < 0 {
			t.Errorf("the processes beside %s have more time than it has", owner.Name)
		}
	}
	for stage := work.Walk; stage <= work.Idle; stage++ {
		testkit.Equal(t, owned[stage], got.Rows.Stage(stage))
	}
	calls := 0
	for _, turn := range got.Turns {
		var sum time.Duration
		for _, length := range turn.Stages {
			sum += length
		}
		testkit.Equal(t, sum, turn.Wall())
		calls += int(turn.Calls)
	}
	testkit.Equal(t, calls, len(got.Calls))
}

func TestALargeRunOfACommand(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(1_000_000)
	for start := int64(0); start < 1_000_000; start += 1000 {
		run.Inferred("Bash", run.Proxied("m", start, start+300, 1), run.Proxied("m", start+600, start+900, 0))
	}
	got := timeline.Analyze(s.Spans)
	checkSums(t, got)
	testkit.Equal(t, []int{len(got.Turns), int(got.Turns[999].Peak), int(got.Calls[2999].InFlight)}, []int{1000, 1, 1})
}

func TestAChainAsLongAsTheRun(t *testing.T) {
	const depth = 200_000
	var spans []*span.Span
	for i := range int64(depth) {
		spans = append(spans, newSpan(uint64(i+1), uint64(i), work.Wire, work.ModelCall, i, 2*depth-i))
	}
	got := timeline.Analyze(spans)
	testkit.Equal(t, len(got.Calls), 1)
	testkit.Equal(t, got.Rows.Wall(), 2*depth*time.Millisecond)
}

func TestTheFinishedOrLatestCopyWins(t *testing.T) {
	early, late := newSpan(1, 0, work.Tool, work.ToolCall, 0, 2), newSpan(1, 0, work.Tool, work.ToolCall, 0, 9)
	done := newSpan(1, 0, work.Tool, work.ToolCall, 0, 8)
	early.Flags, late.Flags = span.Unfinished, span.Unfinished
	testkit.Equal(t, timeline.Analyze([]*span.Span{late, early}).Rows.Wall(), 9*time.Millisecond)
	testkit.Equal(t, timeline.Analyze([]*span.Span{late, done, early}).Calls[0].Status(), "ok")
}

func TestRoundedStartsAreNoOverlap(t *testing.T) {
	peak := func(overlap time.Duration) int {
		first := &span.Span{ID: 1, Stage: work.Tool, Kind: work.ToolCall, Start: 100 * tick, End: 200*tick + int64(overlap)}
		second := &span.Span{ID: 2, Stage: work.Tool, Kind: work.ToolCall, Start: 200 * tick, End: 300 * tick}
		return timeline.Analyze([]*span.Span{first, second}).Occupancy.Peak()
	}
	testkit.Equal(t, peak(900*time.Microsecond), 1)
	testkit.Equal(t, peak(1100*time.Microsecond), 2)
}

func TestBareCallsAreOneTurn(t *testing.T) {
	spans := []*span.Span{
		newSpan(1, 0, work.Wire, work.HTTPCall, 0, 5), newSpan(2, 0, work.Tool, work.ToolCall, 5, 9),
		newSpan(3, 0, work.NoStage, work.NoCall, 1, 8), newSpan(4, 3, work.Wire, work.HTTPCall, 1, 8),
	}
	spans[0].Trace[0], spans[1].Trace[0] = 1, 2
	got := timeline.Analyze(spans)
	testkit.Equal(t, got.Occupancy.Peak(), 2)
	testkit.Equal(t, len(got.Turns), 2)
	testkit.Equal(t, []int32{got.Turns[0].Calls, got.Turns[0].Peak, got.Turns[1].Calls}, []int32{2, 1, 1})
}

func TestProxiedCallsJoinTheAgentsOwn(t *testing.T) {
	spans := []*span.Span{newSpan(1, 0, work.NoStage, work.NoCall, 0, 40)}
	for i, times := range [][2]int64{{1, 20}, {2, 30}} {
		own := newSpan(uint64(2+i), 0, work.Wire, work.ModelCall, times[0], times[1])
		proxied := newSpan(uint64(4+i), 1, work.Wire, work.ModelCall, 3, times[1]-1)
		own.Trace[0], own.Detail, proxied.Flags = byte(1+i), detail(), span.Measured|span.Proxied
		own.Detail.InputTokens = maybe.Of(times[1])
		spans = append(spans, own, proxied)
	}
	got := timeline.Analyze(spans)
	testkit.Equal(t, len(got.Calls), 2)
	for _, c := range got.Calls {
		testkit.Equal(t, c.Facts().InputTokens.N(), (c.End-origin)/tick+1)
	}
}

func TestMeanIsOverTheTimeInFlight(t *testing.T) {
	testkit.Equal(t, timeline.Steps{{0, 1}, {1, 3}, {2, 0}, {100, 2}, {102, 0}}.Mean(), 2.0)
}
