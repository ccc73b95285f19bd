package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
)

// request is a call as its server saw it.
type request struct {
	*timeline.Call
	sent int64
	load int // requests at the server once this one was sent
}

// loadsByServer groups the requests by server, in the order in which
// they were sent. That is nearer than their starts to the order of arrival.
func (s subject) loadsByServer() (servers [][]request) {
	if s.Occupancy.Peak() < 2 {
		return nil
	}
	sizes, byServer := map[string]int{}, map[string][]request{}
	reached := func(c *timeline.Call) bool { return c.Kind.IsRequest() && c.InFlight > 0 }
	for i := range s.Calls {
		if c := &s.Calls[i]; reached(c) {
			sizes[c.Facts().Server]++
		}
	}
	for server, size := range sizes {
		byServer[server] = make([]request, 0, size)
	}
	for i := range s.Calls {
		if c := &s.Calls[i]; reached(c) {
			facts := c.Facts()
			sent := c.Start + facts.Until(names.Send).Or(facts.Phases[names.Queue]).N()
			byServer[facts.Server] = append(byServer[facts.Server], request{Call: c, sent: sent})
		}
	}
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		servers = append(servers, withLoads(byServer[server]))
	}
	return servers
}

func withLoads(requests []request) []request {
	slices.SortFunc(requests, func(a, b request) int {
		if a.sent != b.sent {
			return cmp.Compare(a.sent, b.sent)
		}
		return cmp.Compare(a.Index, b.Index)
	})
	ends := make([]int64, len(requests))
	for i, r := range requests {
		ends[i] = max(r.End, r.sent+r.Slop()+1) // However short, it counts itself.
	}
	slices.Sort(ends)
	ended := 0
	for i := range requests {
		for ended < i && ends[ended] <= requests[i].sent+requests[i].Slop() {
			ended++
		}
		requests[i].load = i + 1 - ended
	}
	return requests
}

// wait returns the time from sending until the first output, if that is known.
func (r request) wait() (time.Duration, bool) {
	first := r.Facts().Until(names.FirstToken).Or(r.Facts().Until(names.FirstByte))
	return time.Duration(r.Start + first.N() - r.sent), first.Known() && !r.Has(span.Failed)
}

func peakLoad(requests []request) (peak int) {
	for _, r := range requests {
		peak = max(peak, r.load)
	}
	return peak
}

func lowerMedian[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
