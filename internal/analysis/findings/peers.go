package findings

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Whether a call was slow shows only beside its peers, the calls that asked the same
// server for the same kind of work. Its load is how many requests that server had then.

// requestsByServer groups the requests by server, in the order in which they were
// sent. That is nearer than their starts to the order of arrival.
func requestsByServer(calls []timeline.Call) [][]request {
	sent := requestsOf(calls, func(c timeline.Call) bool {
		return c.Kind.IsRequest() && c.InFlight > 0
	})
	slices.SortStableFunc(sent, func(a, b request) int { return cmp.Compare(a.sent, b.sent) })
	servers := groupBy(sent, func(r request) string { return r.Facts().Server })
	slices.SortFunc(servers, func(a, b []request) int { return cmp.Compare(a[0].Facts().Server, b[0].Facts().Server) })
	for _, requests := range servers {
		countLoads(requests)
	}
	return servers
}

// countLoads sets the load of requests that are in the order of sending.
func countLoads(requests []request) {
	ends := make([]int64, len(requests))
	for i, r := range requests {
		ends[i] = max(r.End, r.sent+r.Slop()+1) // However short it is, a request counts itself.
	}
	slices.Sort(ends)
	ended := 0
	for i := range requests {
		for ended < i && ends[ended] <= requests[i].sent+requests[i].Slop() {
			ended++
		}
		requests[i].load = int32(i + 1 - ended)
	}
}

func peakLoad(requests []request) (peak int32) {
	for _, r := range requests {
		peak = max(peak, r.load)
	}
	return peak
}

// groupPeers returns the sets of finished requests whose waits can be compared:
// those to one model at one server. The wait for a whole reply includes its
// generation, so such calls are peers only if they also have one name.
func groupPeers(servers [][]request) (groups [][]request) {
	type key struct {
		model, name string
		whole       bool
	}
	keyOf := func(r request) key {
		if r.isWhole() {
			return key{model: r.Facts().Model, name: r.Name, whole: true}
		}
		return key{model: r.Facts().Model}
	}
	for _, requests := range servers {
		finished := filter(requests, func(r request) bool {
			return !r.Has(span.Failed | span.Unfinished | span.Interrupted | span.Compaction)
		})
		groups = append(groups, groupBy(finished, keyOf)...)
	}
	return groups
}

// bestOfPeers tries a rule on each set of peers, and returns the finding with the largest stake.
func (s subject) bestOfPeers(rule func(peers []request) Finding) (best Finding) {
	for _, peers := range s.peers {
		if peers[0].isOnlyStamped() {
			continue
		}
		var total time.Duration
		for _, r := range peers {
			total = plus(total, r.Length())
		}
		// This also keeps the work small where a run has thousands of such sets.
		if s.matters(s.wallTime(total)) {
			best = larger(best, rule(peers))
		}
	}
	return best
}

// groupBy keeps the order within each group, and puts the groups in the order of their first requests.
func groupBy[K comparable](requests []request, keyOf func(request) K) (groups [][]request) {
	sizes := map[K]int{}
	for _, r := range requests {
		sizes[keyOf(r)]++
	}
	places := map[K]int{}
	for _, r := range requests {
		key := keyOf(r)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, make([]request, 0, sizes[key]))
		}
		groups[places[key]] = append(groups[places[key]], r)
	}
	return groups
}

// filter returns a copy with only the requests to keep.
func filter(requests []request, keep func(request) bool) []request {
	return slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !keep(r) })
}

// hasMoreWork reports whether some requests had clearly more to do before their
// first output than others had.
func hasMoreWork(some, others []request) bool {
	const moreInput, moreOutput = 1.5, 1.25
	return sampleOf(some, request.uncached).median() > scale(sampleOf(others, request.uncached).median(), moreInput) ||
		sampleOf(some, request.awaited).median() > scale(sampleOf(others, request.awaited).median(), moreOutput)
}
