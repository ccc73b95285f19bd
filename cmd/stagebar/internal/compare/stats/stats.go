// Package stats estimates a typical value from samples, and tests whether two sets of
// samples differ by more than noise. It knows nothing of runs.
package stats

import (
	"errors"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"

	"github.com/stagebar/stagebar/internal/analysis/rank"
)

// TailPercent is the percentile at which the slow samples begin.
const TailPercent = 95

const (
	confidence = 0.95
	// frequencyAlpha is the chance that [IsMoreFrequent] calls noise a change.
	frequencyAlpha = 0.05
	// tailSamples is the fewest samples, of both sides together, on which the tail is tested.
	tailSamples = 12
)

// Estimate is a typical value, with its 95% interval where there are enough samples for one.
type Estimate struct {
	Center, Low, High float64
	HasInterval       bool
}

// Method is an estimate and the test that goes with it.
type Method struct {
	Estimate func(values []float64) Estimate
	// Test returns a p-value. If paired, each value may be set against its counterpart.
	Test func(before, after []float64, paired bool) float64
	// Alpha is the chance of calling noise a change.
	Alpha float64
}

var (
	// Median is for passes. They are few and alike, so they get a rank test, as in benchstat.
	Median = Method{medianEstimate, rankTest, 0.05}
	// Mean is for turns, which are many and unlike. A median would need half as many again
	// to see the same change, and is zero for a tool that most turns do not use. They are
	// enough for a stricter test, which leaves room for a gate with several limits.
	Mean = Method{meanEstimate, meanTest, 0.02}
	// Tail is for the slow turns, which are too few for the stricter test.
	Tail = Method{tailEstimate, tailTest, 0.05}
)

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // It sorts them.
}

func estimateOf(summary benchmath.Summary) Estimate {
	width := summary.Hi - summary.Lo
	return Estimate{summary.Center, summary.Lo, summary.Hi, !math.IsInf(width, 0) && !math.IsNaN(width)}
}

func medianEstimate(values []float64) Estimate {
	return estimateOf(benchmath.AssumeNothing.Summary(newSample(values), confidence))
}

func rankTest(before, after []float64, _ bool) float64 {
	return benchmath.AssumeNothing.Compare(newSample(before), newSample(after)).P
}

func meanEstimate(values []float64) Estimate {
	return estimateOf(benchmath.AssumeNormal.Summary(newSample(capped(values)), confidence))
}

func meanTest(before, after []float64, paired bool) float64 {
	return tTest(capped(before), capped(after), paired)
}

// capped lowers the slowest values to the 95th percentile of those above zero, so that
// one stuck turn neither fakes a change nor hides one.
func capped(values []float64) []float64 {
	used := slices.DeleteFunc(slices.Sorted(slices.Values(values)), func(value float64) bool { return value == 0 })
	if len(used) == 0 {
		return values
	}
	most := rank.Percentile(used, TailPercent)
	return mapped(values, func(value float64) float64 { return min(value, most) })
}

func tailEstimate(values []float64) Estimate {
	return Estimate{Center: rank.Percentile(slices.Sorted(slices.Values(values)), TailPercent)}
}

// tailTest compares how far each side's turns reach into the slowest tenth of all turns.
func tailTest(before, after []float64, paired bool) float64 {
	all := slices.Sorted(slices.Values(slices.Concat(before, after)))
	inTail := min(max(len(all)/10, tailSamples), len(all)/2)
	threshold := all[len(all)-inTail-1]
	excess := func(value float64) float64 { return max(value-threshold, 0) }
	return tTest(mapped(before, excess), mapped(after, excess), paired)
}

func tTest(before, after []float64, paired bool) float64 {
	result, err := stats.TwoSampleWelchTTest(stats.Sample{Xs: before}, stats.Sample{Xs: after}, stats.LocationDiffers)
	if paired && len(before) == len(after) { // A turn without tokens has no value for them.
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

// IsMoreFrequent reports whether something happens in a larger share of the new trials than
// chance explains, by Fisher's exact test.
func IsMoreFrequent(oldHits, oldTrials, newHits, newTrials int64) bool {
	chance := stats.HypergeometicDist{N: int(oldTrials + newTrials), K: int(oldHits + newHits), Draws: int(newTrials)}
	return 1-chance.CDF(float64(newHits-1)) < frequencyAlpha
}
