package timeline

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
)

// moment is something that happens to a node. Each sweep has its own list of what can.
type moment struct {
	at   int64
	node int32
	what int8
}

// lister appends a node's moments, none of which is before its start.
type lister func(node int32, into []moment) []moment

// leastWindow is the fewest nodes that a sweep takes in at once.
const leastWindow = 16

// sweep goes through a run in order of time. It calls each for every moment, and then
// settle once for each instant, with the time of the next one.
//
// A million spans have several million moments, so it does not list them all. It takes
// the nodes by start, a window at a time, and holds only what has not happened yet.
func sweep(starts []tree.Start, list lister, each func(moment), settle func(now, next int64)) {
	var (
		waiting = make([]moment, 0, 3*min(len(starts), leastWindow))
		now     int64
		begun   bool
	)
	for len(starts) > 0 {
		// The window grows with what the last one left, so that sorting that again stays cheap.
		window := min(len(starts), max(leastWindow, len(waiting)))
		for _, start := range starts[:window] {
			waiting = list(start.Index, waiting)
		}
		starts = starts[window:]
		slices.SortFunc(waiting, inOrder)
		due := 0
		for ; due < len(waiting) && (len(starts) == 0 || waiting[due].at < starts[0].At); due++ {
			m := waiting[due]
			if begun && m.at != now {
				settle(now, m.at)
			}
			now, begun = m.at, true
			each(m)
		}
		waiting = slices.Delete(waiting, 0, due)
	}
	if begun {
		settle(now, now)
	}
}

// inOrder sorts by time, and within an instant by what happens.
func inOrder(a, b moment) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.node, b.node))
}
