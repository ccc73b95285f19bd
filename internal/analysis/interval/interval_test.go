package interval_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestGapsAgreeWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	random := func() interval.Interval {
		start := r.Int64N(30)
		return interval.Interval{Start: start, End: start + r.Int64N(10)}
	}
	for range 500 {
		parts, within := []interval.Interval{random(), random(), random(), random()}, random()
		var want int64
		for at := within.Start; at < within.End; at++ {
			if !slices.ContainsFunc(parts, func(p interval.Interval) bool { return p.Start <= at && at < p.End }) {
				want++
			}
		}
		testkit.Equal(t, interval.Union(parts).Gaps(within).Length(), want)
	}
}
