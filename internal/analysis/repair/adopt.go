package repair

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

const (
	// maxHosts bounds the search for a span's host to those that started last.
	maxHosts = 256
	// rounding is how far two clocks may disagree about one instant, since some
	// producers keep whole milliseconds.
	rounding = int64(time.Millisecond)
)

// adoption moves spans under the spans that they really ran in, where the parent
// links do not say so and only the times can.
type adoption struct {
	guests, hosts []int32 // by start
	// lateShare is how much of a guest may be over by the time that its host starts.
	lateShare float64
	// fits reports whether guest ran in host. taken is the last guest that the host
	// has adopted, or nil.
	fits func(host, guest, taken *tree.Node) bool
}

// apply gives each guest to the host that fits it most tightly, and returns the new tree.
func (a adoption) apply(nodes []tree.Node) []tree.Node {
	taken := map[int32]*tree.Node{}
	moves := map[int32]int32{}
	var open []int32 // the hosts that have started, and may not have ended
	waiting := a.hosts
	for _, g := range a.guests {
		guest := &nodes[g]
		latest := guest.Start + rounding + int64(a.lateShare*float64(guest.Length()))
		for len(waiting) > 0 && nodes[waiting[0]].Start <= latest {
			open, waiting = append(open, waiting[0]), waiting[1:]
		}
		open = open[max(0, len(open)-maxHosts):]
		open = slices.DeleteFunc(open, func(h int32) bool { return nodes[h].End < guest.Start })

		best := int32(span.None)
		for _, h := range open {
			if tree.Related(nodes, h, g) || !a.fits(&nodes[h], guest, taken[h]) {
				continue
			}
			if best == span.None || slack(&nodes[h], guest) < slack(&nodes[best], guest) {
				best = h
			}
		}
		if best != span.None {
			moves[g], taken[best] = best, guest
		}
	}
	if len(moves) == 0 {
		return nodes
	}
	for guest, host := range moves {
		nodes[guest].Up = host
	}
	return tree.Rearrange(nodes)
}

// slack is how far the guest's ends are from the host's.
func slack(host, guest *tree.Node) int64 {
	return max(guest.Start-host.Start, host.Start-guest.Start) + max(host.End-guest.End, guest.End-host.End)
}

// fills reports whether guest lies inside host, and takes at least that share of it.
// It may end a hundredth later, as the span of a stream that is closed late does.
func fills(host, guest *tree.Node, share float64) bool {
	return guest.Start+rounding >= host.Start && guest.End <= host.End+max(rounding, int64(host.Length())/100) &&
		float64(guest.Length()) >= share*float64(host.Length())
}

// innermostRequests returns the requests that have no other inside them, by start.
func innermostRequests(nodes []tree.Node) (requests []int32) {
	wraps := make([]bool, len(nodes))
	for i := range slices.Backward(nodes) {
		n := &nodes[i]
		if !n.Kind.IsRequest() {
			continue
		}
		if tree.Within(nodes, n) != span.None {
			wraps[tree.Within(nodes, n)] = true
		}
		if !wraps[i] {
			requests = append(requests, int32(i))
		}
	}
	tree.SortByStart(nodes, requests)
	return requests
}

// inRequest reports whether the nearest call above a node is a request.
func inRequest(nodes []tree.Node, n *tree.Node) bool {
	return tree.Within(nodes, n) != span.None && nodes[tree.Within(nodes, n)].Kind.IsRequest()
}
