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
		case calls[0].isWhole() && !hasLikeReplies(misses, hits, calls):
			return 0, false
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

// hasLikeReplies reports whether the misses wrote no more than the calls that they are compared
// with. The wait for a whole reply includes its writing, which is no cache's fault.
func hasLikeReplies(misses []miss, hits, all []request) bool {
	const moreOutput = 1.5
	if len(hits) == 0 {
		hits = all
	}
	usual := sampleOf(hits, request.output).median()
	return !slices.ContainsFunc(misses, func(m miss) bool {
		return m.output() > scale(usual, moreOutput) || m.isOnlyStamped() && m.output() == 0
	})
}

// capWaits returns the misses' waits, of which none is more than twice what is usual for its
// size. The rest of such a wait has another cause than the cache.
func capWaits(misses []miss) []time.Duration {
	waits, paces := make([]time.Duration, len(misses)), make([]float64, len(misses))
	for i, m := range misses {
		waits[i], paces[i] = m.wait(), float64(m.wait())/float64(max(uncachedTokens(m.request), 1))
	}
	if len(misses) < leastPeers {
		return waits
	}
	slices.Sort(paces)
	for i, m := range misses {
		waits[i] = min(waits[i], scale(time.Duration(uncachedTokens(m.request)), 2*paces[len(paces)/2]))
	}
	return waits
}

// lostAgainst returns how much longer the misses waited than as many hits. The quick
// ones offset the slow ones, so that noise adds up to nothing.
func lostAgainst(hit time.Duration, misses []miss) time.Duration {
	var waited time.Duration
	for _, wait := range capWaits(misses) {
		waited = plus(waited, wait)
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
	for i, wait := range capWaits(u.misses) {
		if m := u.misses[i]; !m.isOnlyStamped() { // Nothing bounds the part of such a call that was the wait.
			lost = plus(lost, scale(wait, m.share()))
		}
	}
	return lost
}
