package processes

import (
	"slices"
	"time"
)

// A service is a program that listens on a port, and then rests until it is asked. Listening alone says
// nothing: some agents run a server for themselves, and compute straight on to their first call.
//
//	listens        |----------------------------------|
//	computes  |-------|          |-|        |--|
//	calls                          |-model-|
//	ready             |-------------------------------|

// leastRest is longer than the pauses within a program's start-up.
const leastRest = 500 * time.Millisecond

// noteListening looks at the sockets of a process that rests, and the less often the older it is.
func (p *live) noteListening(now time.Time) {
	rests := p.Start
	if len(p.busy) > 0 {
		rests = p.busy[len(p.busy)-1].End
	}
	if p.socketsRead.After(rests) {
		rests = p.socketsRead
	}
	if !p.listensFrom.IsZero() || now.Sub(rests) < leastRest/2 || now.Sub(p.socketsRead) < now.Sub(p.Start)/idleAgeShare {
		return
	}
	if p.socketsRead = now; p.listens() {
		p.listensFrom = rests
	}
}

// readyFrom returns when a process that listens first rested with nothing to wait for but a request.
func (c *classifier) readyFrom(p *process) (time.Time, bool) {
	if p.listensFrom.IsZero() {
		return time.Time{}, false
	}
	occupied := slices.Concat(c.Calls, c.Tools, []Period{{p.End, p.End}})
	for _, s := range p.busy {
		if !s.isNoise() {
			occupied = append(occupied, s.Period)
		}
	}
	for _, child := range p.children {
		if child.End.Before(p.End.Add(-helperLead)) { // Any other is a worker or a helper, which it does not wait for.
			occupied = append(occupied, child.Period)
		}
	}
	slices.SortFunc(occupied, func(a, b Period) int { return a.Start.Compare(b.Start) })
	from := p.listensFrom
	for _, next := range occupied {
		if next.Start.Sub(from) >= leastRest {
			return from, true
		}
		if next.End.After(from) {
			from = next.End
		}
	}
	return time.Time{}, false
}
