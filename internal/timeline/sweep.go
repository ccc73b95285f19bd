package timeline

// sweeper passes over the moments of a run in order of time. It holds only those
// of the nodes that are open, and a window more.
type sweeper struct {
	// list appends a node's moments, none of which is before its start.
	list func(node int32, into []moment) []moment
	each func(moment)
	// settle follows the moments of each instant, and gets the time of the next.
	settle func(now, next int64)
}

const leastWindow = 16

// sweep takes the nodes by start.
func (s sweeper) sweep(starts []moment) {
	var (
		waiting []moment
		now     int64
		begun   bool
	)
	for len(starts) > 0 {
		// The window grows with what the last one left, so that sorting that again stays cheap.
		window := min(len(starts), max(leastWindow, len(waiting)))
		for _, start := range starts[:window] {
			waiting = s.list(start.node, waiting)
		}
		starts = starts[window:]
		sortMoments(waiting, byStep)
		due := 0
		for ; due < len(waiting) && (len(starts) == 0 || waiting[due].at < starts[0].at); due++ {
			m := waiting[due]
			if begun && m.at != now {
				s.settle(now, m.at)
			}
			now, begun = m.at, true
			s.each(m)
		}
		waiting = waiting[:copy(waiting, waiting[due:])]
	}
	if begun {
		s.settle(now, now)
	}
}

// byStart lists the nodes in the order in which they start.
func byStart(nodes []Node, starts []moment) []moment {
	for i := range nodes {
		starts = append(starts, moment{at: nodes[i].Start, node: int32(i)})
	}
	sortMany(starts, byStep)
	return starts
}
