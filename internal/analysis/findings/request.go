package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// request is a call as its server saw it: from when it was sent, after any time
// in the client's queue and on a new connection.
type request struct {
	*timeline.Call
	sent int64
	// firstOutput is when the reply began to be of use. For a whole reply that is its end.
	firstOutput int64
	row         int32 // its place among the run's calls
	load        int32 // the requests at the server once this one was sent
}

func newRequest(calls []timeline.Call, row int) request {
	c := &calls[row]
	before := c.Facts().Until(work.Send).Or(c.Facts().Phases[work.Queue]).N()
	r := request{Call: c, row: int32(row), sent: c.Start + min(before, int64(c.Length())), firstOutput: c.End}
	if !r.isWhole() {
		first := c.Facts().Until(work.FirstToken).Or(c.Facts().Until(work.FirstByte)).N()
		r.firstOutput = max(c.Start+min(first, int64(c.Length())), r.sent)
	}
	return r
}

// isWhole reports whether the reply is known only as a whole, because it was not
// streamed or nobody timed its first output.
func (r request) isWhole() bool {
	phases := r.Facts().Phases
	hasFirstOutput := phases[work.FirstToken].Known() || r.Has(span.Streamed) && phases[work.FirstByte].Known()
	return r.Has(span.NotStreamed) || !hasFirstOutput
}

// wait returns the time from sending until the first output.
func (r request) wait() time.Duration { return time.Duration(r.firstOutput - r.sent) }

// stream returns the time from the first output until the end.
func (r request) stream() time.Duration { return time.Duration(r.End - r.firstOutput) }

// waitName says what wait measures.
func (r request) waitName() string {
	if r.isWhole() {
		return "the whole reply"
	}
	return "the first token"
}

// input returns the size of the prompt: in tokens, or else in bytes.
func (r request) input() int64 { return r.Facts().InputTokens.Or(r.Facts().BytesOut).N() }

// uncached returns the part of the prompt that the server had to work through.
func (r request) uncached() int64 { return max(r.input()-r.Facts().CachedTokens.N(), 0) }

// output returns the size of the reply: in tokens, or else in bytes.
func (r request) output() int64 { return r.Facts().OutputTokens.Or(r.Facts().BytesIn).N() }

// awaited returns how much the server may have generated during the wait: all of
// a whole reply, and of a stream its reasoning, which many servers do not show.
func (r request) awaited() int64 {
	if r.isWhole() {
		return r.output()
	}
	return r.Facts().ReasoningTokens.N()
}

// target names what was called.
func (r request) target() string { return cmp.Or(r.Facts().Model, r.Callee()) }

// requestsByServer groups the requests by server, in the order in which they were
// sent. That is nearer than their starts to the order of arrival.
func requestsByServer(calls []timeline.Call) (servers [][]request) {
	wasSent := func(c timeline.Call) bool { return c.Kind.IsRequest() && c.InFlight > 0 }
	counts := map[string]int{}
	for _, c := range calls {
		if wasSent(c) {
			counts[c.Facts().Server]++
		}
	}
	byServer := map[string][]request{}
	for server, count := range counts {
		byServer[server] = make([]request, 0, count)
	}
	for row, c := range calls {
		if wasSent(c) {
			byServer[c.Facts().Server] = append(byServer[c.Facts().Server], newRequest(calls, row))
		}
	}
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		requests := byServer[server]
		slices.SortFunc(requests, func(a, b request) int { return cmp.Or(cmp.Compare(a.sent, b.sent), cmp.Compare(a.row, b.row)) })
		countLoads(requests)
		servers = append(servers, requests)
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
	type likeness struct {
		model, name string
		whole       bool
	}
	for _, requests := range servers {
		var kinds []likeness // in the order in which they first came
		members := map[likeness][]int32{}
		for i, r := range requests {
			if r.Has(span.Failed | span.Unfinished) {
				continue
			}
			key := likeness{model: r.Facts().Model, whole: r.isWhole()}
			if key.whole {
				key.name = r.Name
			}
			if members[key] == nil {
				kinds = append(kinds, key)
			}
			members[key] = append(members[key], int32(i))
		}
		for _, key := range kinds {
			groups = append(groups, pick(requests, members[key]))
		}
	}
	return groups
}

// pick returns the requests at some places, which are in order. It copies none if that is all of them.
func pick(requests []request, places []int32) []request {
	if len(places) == len(requests) {
		return requests
	}
	picked := make([]request, len(places))
	for i, place := range places {
		picked[i] = requests[place]
	}
	return picked
}

// bestOfPeers tries a rule on each set of peers, and returns what has most at stake.
func (s subject) bestOfPeers(rule func(peers []request) Finding) (best Finding) {
	for _, peers := range s.peers {
		var total time.Duration
		for _, r := range peers {
			total = plus(total, r.Length())
		}
		// This also keeps the work small where a run has thousands of such sets.
		if s.matters(s.onTheWall(total)) {
			best = larger(best, rule(peers))
		}
	}
	return best
}
