package findings

import (
	"time"
)

// A rise is judged by comparing the first calls with the last. Their medians must differ
// clearly and their quartiles lie apart, so that a few slow calls do not make a trend.

const (
	// leastStretch is how many calls the early and the late stretch each need,
	// and sureStretch the number from which their quartiles are to be trusted.
	leastStretch = 3
	sureStretch  = 8
	// slowGrowth is how many times longer the late calls must take. Where they are
	// few it is fewGrowth, since a few calls differ that much by chance.
	slowGrowth = 1.5
	fewGrowth  = 1.8
	// quartileGap is the factor by which the quicker late calls must exceed the slower early ones.
	quartileGap = 1.1
)

// trend is a clear rise from the first calls to the last, in some order.
type trend struct {
	early, late []request
	from, to    time.Duration // their medians
}

// findTrend looks for a rise in some measure. It compares thirds, and then shorter
// stretches, which see a rise that came late.
func findTrend(peers []request, measure func(request) time.Duration) (t trend, found bool) {
	for _, parts := range []int{3, 6, 12} {
		size := len(peers) / parts
		if size < leastStretch || parts > 3 && size < sureStretch {
			break
		}
		early, late := peers[:size], peers[len(peers)-size:]
		before, after := sampleOf(early, measure), sampleOf(late, measure)
		growth := slowGrowth
		if size < sureStretch {
			growth = fewGrowth
		}
		apart := after.quantile(0.25) > scale(before.quantile(0.75), quartileGap)
		if apart && after.median()-noise > scale(before.median(), growth) {
			return trend{early, late, before.median(), after.median()}, true
		}
	}
	return trend{}, false
}

// grew reports whether the late calls had clearly more of something than the early ones.
func (t trend) grew(amount func(request) int64, factor float64) bool {
	return sampleOf(t.late, amount).median() > scale(sampleOf(t.early, amount).median(), factor)
}

// lost returns what the calls would have saved had they stayed as quick as the
// early ones. No call counts for more than twice the late ones' median, so that an
// outlier does not add to it.
func (t trend) lost(peers []request) (lost time.Duration) {
	for _, r := range peers[len(t.early):] {
		lost = plus(lost, max(min(r.wait(), scale(t.to, 2))-t.from, 0))
	}
	return lost
}

// findStep returns where one step up describes the measures best, and the share
// of their variance that it explains.
func findStep(peers []request, measure func(request) time.Duration) (at int, explained float64) {
	var sum, squares float64
	for _, r := range peers {
		sum += float64(measure(r))
		squares += float64(measure(r)) * float64(measure(r))
	}
	total := float64(len(peers))
	var before, best float64
	for i := 1; i < len(peers); i++ {
		before += float64(measure(peers[i-1]))
		rise := (sum-before)/(total-float64(i)) - before/float64(i)
		between := rise * rise * float64(i) * (total - float64(i)) / total
		if rise > 0 && between > best {
			at, best = i, between
		}
	}
	return at, best / max(squares-sum*sum/total, 1)
}
