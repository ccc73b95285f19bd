package findings

import (
	"cmp"
	"slices"
	"time"
)

// A server works through the uncached part of a prompt before its first token. So a miss
// lengthens the wait, but by how much differs from server to server, and only the run
// itself can show it.

// workFit is the share of the waits' variance that the uncached tokens must
// explain, for a run without hits to show what a token costs.
const workFit = 0.6

// timeLost returns what the misses cost, if the run itself shows that: by its
// hits, or else by how the wait grows with the tokens to be worked through.
func (u reuse) timeLost(groups [][]request) (lost time.Duration, shown bool) {
	for _, calls := range groups {
		var hits []request
		var misses []miss
		for _, r := range calls {
			at, missed := slices.BinarySearchFunc(u.misses, r.index, func(m miss, index int32) int {
				return cmp.Compare(m.index, index)
			})
			if missed {
				misses = append(misses, u.misses[at])
			} else if u.hit[r.index] {
				hits = append(hits, r)
			}
		}
		if len(misses) == 0 {
			continue
		}
		fit := fitLine(subsample(calls), func(r request) (x, y float64) {
			return float64(uncachedTokens(r)), float64(r.wait())
		})
		switch {
		case len(hits) > 0:
			lost = plus(lost, lostAgainst(sampleOf(hits, request.wait).median(), misses))
		case len(calls) >= leastPeers && fit.slope > 0 && fit.explained >= workFit:
			for _, m := range misses {
				lost = plus(lost, lostByFit(fit, m))
			}
		default:
			return 0, false
		}
	}
	return lost, true
}

// lostAgainst returns how much longer the misses waited than as many hits. The quick
// ones offset the slow ones, so that noise adds up to nothing.
func lostAgainst(hit time.Duration, misses []miss) time.Duration {
	var waited time.Duration
	for _, m := range misses {
		waited = plus(waited, m.wait())
	}
	return max(waited-scale(hit, float64(len(misses))), 0)
}

// lostByFit returns the part of a miss's wait that went on the tokens that it repeated.
func lostByFit(fit line, m miss) time.Duration {
	switch {
	case fit.intercept < 0:
		// Later tokens cost more than earlier ones, as they do for attention. So the
		// repeated ones took as long as a prompt of just that size would.
		return time.Duration(min(max(fit.intercept+fit.slope*float64(m.tokens), 0), float64(m.wait())))
	case fit.intercept > 2*fit.interceptError:
		// There is a fixed wait, which a hit would have had too.
		return scale(max(m.wait()-time.Duration(fit.intercept), 0), m.share())
	}
	return scale(m.wait(), m.share())
}

// mostTimeLost returns what the misses cost if their waits went on the prompt alone.
func (u reuse) mostTimeLost() (lost time.Duration) {
	for _, m := range u.misses {
		lost = plus(lost, scale(m.wait(), m.share()))
	}
	return lost
}
