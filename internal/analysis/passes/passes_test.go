package passes_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestABackdatedSpanDoesNotMergeThePasses(t *testing.T) {
	s := &testkit.Sketch{}
	for pass := range int64(3) {
		s.Trace().Child("run agent", pass*1000, pass*1000+900).With(span.Pass)
		s.Trace().Model("m", pass*1000+100, pass*1000+800)
	}
	session := s.Trace().Child("session", -50_000, 1850)
	s.Trace().Child("yesterday", -90_000, -80_000)

	got := passes.SplitRuns(s.Spans)[0]
	testkit.Equal(t, []int{len(got.Whole), len(got.Whole[0]), len(got.Whole[1])}, []int{3, 2, 3})
	testkit.Equal(t, []int{got.Backdated, got.Stray}, []int{1, 1})
	cut := got.Whole[1][2]
	testkit.Equal(t, []int64{cut.Start, cut.End}, []int64{got.Whole[1][0].Start, session.End})
}
