package compare

import (
	"errors"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"

	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/model/maybe"
)

const (
	// passAlpha is the chance of calling noise a change. Turns are enough for a stricter
	// test, which leaves room for a gate with several limits. The slow ones are not.
	passAlpha  = 0.05
	turnAlpha  = 0.02
	tailAlpha  = 0.05
	confidence = 0.95
	// leastChange is the smallest change that counts, in milliseconds or tokens. A machine
	// drifts by less than this between two runs, and a test takes steady drift for a change.
	leastChange = 0.5
	// tailPercent is the percentile at which the slow turns begin.
	tailPercent = 95
	// tailTurns is the fewest turns, of both sides together, on which the tail is tested.
	tailTurns = 12
)

// Change is one measure on both sides. A side that lacks it has nil.
type Change struct {
	Name        string    `json:"name"`
	Before      *Estimate `json:"before"`
	After       *Estimate `json:"after"`
	Delta       *float64  `json:"change_ms"`
	P           *float64  `json:"p"` // nil if untested
	Significant bool      `json:"significant"`
}

// Estimate is a typical value, with its 95% interval where there are enough samples for one.
type Estimate struct {
	Value float64   `json:"ms"`
	Low   *float64  `json:"low_ms"`
	High  *float64  `json:"high_ms"`
	Bytes maybe.Int `json:"bytes"`
}

// change estimates a measure on both sides, and tests the difference.
func (b basis) change(m measure) Change {
	estimate, test, alpha := medianEstimate, rankTest, passAlpha
	source := m
	if b.ofTurns {
		estimate, test, alpha = meanEstimate, b.meanTest, turnAlpha
	}
	if b.ofTurns && m.kind == tailKind {
		estimate, test, alpha, source = tailEstimate, b.tailTest, tailAlpha, measure{timeKind, Active}
	}
	before, after := valuesOf(b.before, source), valuesOf(b.after, source)
	c := Change{Name: m.name}
	if len(before) > 0 {
		c.Before = estimate(before)
	}
	if len(after) > 0 {
		c.After = estimate(after)
	}
	if c.Before == nil || c.After == nil {
		return c
	}
	c.Delta = new(rounded(c.After.Value - c.Before.Value))
	if b.tested() {
		c.P = new(test(before, after))
		c.Significant = *c.P < alpha && math.Abs(*c.Delta) >= leastChange
	}
	return c
}

// rounded keeps the three decimals that every file has.
func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // It sorts them.
}

func estimateOf(summary benchmath.Summary) *Estimate {
	e := &Estimate{Value: rounded(summary.Center)}
	if width := summary.Hi - summary.Lo; !math.IsInf(width, 0) && !math.IsNaN(width) {
		e.Low, e.High = new(rounded(summary.Lo)), new(rounded(summary.Hi))
	}
	return e
}

// Passes are few and alike, so they get medians and a rank test, as in benchstat.

func medianEstimate(values []float64) *Estimate {
	return estimateOf(benchmath.AssumeNothing.Summary(newSample(values), confidence))
}

func rankTest(before, after []float64) float64 {
	return benchmath.AssumeNothing.Compare(newSample(before), newSample(after)).P
}

// Turns are many and unlike. A median would need half as many again to see the same
// change, and is zero for a tool that most turns do not use. So they get means.

func meanEstimate(values []float64) *Estimate {
	return estimateOf(benchmath.AssumeNormal.Summary(newSample(capped(values)), confidence))
}

func (b basis) meanTest(before, after []float64) float64 {
	return b.tTest(capped(before), capped(after))
}

// capped lowers the slowest values to the 95th percentile of those above zero, so that
// one stuck turn neither fakes a change nor hides one.
func capped(values []float64) []float64 {
	used := slices.DeleteFunc(slices.Sorted(slices.Values(values)), func(value float64) bool { return value == 0 })
	if len(used) == 0 {
		return values
	}
	most := rank.Percentile(used, tailPercent)
	return mapped(values, func(value float64) float64 { return min(value, most) })
}

func tailEstimate(values []float64) *Estimate {
	return &Estimate{Value: rounded(rank.Percentile(slices.Sorted(slices.Values(values)), tailPercent))}
}

// tailTest compares how far each side's turns reach into the slowest tenth of all turns.
func (b basis) tailTest(before, after []float64) float64 {
	all := slices.Sorted(slices.Values(slices.Concat(before, after)))
	inTail := min(max(len(all)/10, tailTurns), len(all)/2)
	threshold := all[len(all)-inTail-1]
	excess := func(value float64) float64 { return max(value-threshold, 0) }
	return b.tTest(mapped(before, excess), mapped(after, excess))
}

func (b basis) tTest(before, after []float64) float64 {
	result, err := stats.TwoSampleWelchTTest(stats.Sample{Xs: before}, stats.Sample{Xs: after}, stats.LocationDiffers)
	if b.paired && len(before) == len(after) { // A turn without tokens has no value for them.
		result, err = stats.PairedTTest(before, after, 0, stats.LocationDiffers)
	}
	switch {
	case errors.Is(err, stats.ErrZeroVariance) && stats.Mean(before) != stats.Mean(after):
		return 0 // There is a change, and no noise.
	case err != nil || result == nil:
		return 1
	}
	return result.P
}

func mapped(values []float64, change func(float64) float64) []float64 {
	changed := make([]float64, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
