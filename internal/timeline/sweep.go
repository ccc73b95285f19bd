package timeline

import "github.com/stagebar/stagebar/internal/span"

// lister appends a node's moments, none of which is before its start.
type lister func(node int32, into []moment) []moment

const leastWindow = 16

// sweep calls each for every moment in order of time, and then settle once for
// each instant, with the time of the next one. It takes the nodes by start, and
// holds only the moments of those that are open, and a window more.
func sweep(starts []span.Keyed, list lister, each func(moment), settle func(now, next int64)) {
	var (
		waiting []moment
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
		sortMoments(waiting)
		due := 0
		for ; due < len(waiting) && (len(starts) == 0 || waiting[due].at < starts[0].Key); due++ {
			m := waiting[due]
			if begun && m.at != now {
				settle(now, m.at)
			}
			now, begun = m.at, true
			each(m)
		}
		waiting = waiting[:copy(waiting, waiting[due:])]
	}
	if begun {
		settle(now, now)
	}
}
