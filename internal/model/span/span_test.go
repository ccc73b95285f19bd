package span_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestGapsAgreeWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	random := func() span.Interval {
		start := r.Int64N(30)
		return span.Interval{Start: start, End: start + r.Int64N(10)}
	}
	for range 500 {
		parts, within := []span.Interval{random(), random(), random(), random()}, random()
		var want int64
		for at := within.Start; at < within.End; at++ {
			if !slices.ContainsFunc(parts, func(p span.Interval) bool { return p.Start <= at && at < p.End }) {
				want++
			}
		}
		testkit.Equal(t, span.Union(parts).Gaps(within).Length(), want)
	}
}

func TestABackdatedSpanDoesNotMergeThePasses(t *testing.T) {
	s := &testkit.Sketch{}
	for pass := range int64(3) {
		s.Trace().Child("run agent", pass*1000, pass*1000+900).With(span.Pass)
		s.Trace().Model("m", pass*1000+100, pass*1000+800)
	}
	session := s.Trace().Child("session", -50_000, 1850)
	s.Trace().Child("yesterday", -90_000, -80_000)

	passes := span.SplitPasses(s.Spans)
	testkit.Equal(t, []int{len(passes.Whole), len(passes.Whole[0]), len(passes.Whole[1]), passes.Backdated, passes.Stray}, []int{3, 2, 3, 1, 1})
	cut := passes.Whole[1][2]
	testkit.Equal(t, []int64{cut.Start, cut.End}, []int64{passes.Whole[1][0].Start, session.End})
}

func TestALoopOfParentsIsCutAtItsEarliestSpan(t *testing.T) {
	s := &testkit.Sketch{}
	first := s.Trace().Child("first", 0, 10)
	first.Parent = first.Child("second", 1, 9).Child("third", 2, 8).ID
	nodes, _ := span.Arrange(s.Spans)
	testkit.Equal(t, []any{nodes[0].Name, nodes[0].Up, nodes[0].Last, nodes[2].Up}, []any{"first", int32(span.None), int32(2), int32(1)})
}

func TestALongListIsSortedAsAShortOneIs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, distinctKeys := range []int64{1, 3, 1 << 40} {
		order := make([]span.Keyed, 100_000)
		for i := range order {
			order[i] = span.Keyed{Key: r.Int64N(distinctKeys), Index: int32(i)}
		}
		want := slices.SortedStableFunc(slices.Values(order), func(a, b span.Keyed) int { return cmp.Compare(a.Key, b.Key) })
		span.SortKeyed(order, cmp.Compare)
		testkit.Equal(t, slices.Equal(order, want), true)
	}
}
