package timeline

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// What can happen in the sweep of calls. Within an instant they come in this
// order, so that a call of no length takes off before it lands.
const (
	takesOff int8 = iota
	lands
	workBegins // a measured call, stage or wait, from its very start
	workEnds
)

// level counts the calls in flight.
type level struct {
	measured, inferred int32
	work               int32 // the measured calls, stages and waits that are open
}

// count leaves out the inferred tools and the polls while anything was measured: their time
// is an upper bound, or that of the measured work.
func (l *level) count() int {
	if l.work > 0 {
		return int(l.measured)
	}
	return int(l.measured + l.inferred)
}

// move counts a node that joins or leaves the innermost calls. A wait, a hook or a stop
// is among those, so that the call which it holds up is not, but it adds nothing.
func (l *level) move(n *tree.Node, delta int) {
	switch {
	case n.Stage >= work.Wait:
	case n.Has(span.Inferred | span.Polls):
		l.inferred += int32(delta)
	default:
		l.measured += int32(delta)
	}
}

// turnFlight is the level of one turn alone.
type turnFlight struct {
	level
	since    int64   // when it last changed
	callTime float64 // in nanoseconds
	peak     int32
}

// flight is the state of the sweep that computes occupancy.
type flight struct {
	*Timeline
	all, wire, tools         level
	allSet, wireSet, toolSet *frontier
	turns                    []turnFlight
	callOf                   []int32 // each node's place among the calls
	inFlight                 []int32 // by call, the count once it had joined
	touched, joined          []int32 // the turns that changed in this instant; the calls that took off
}

// countFlight computes occupancy: over all calls, within each turn, and for
// the wire and the tools alone.
func (t *Timeline) countFlight(starts []tree.Start) {
	f := &flight{
		Timeline: t, turns: make([]turnFlight, len(t.Turns)),
		callOf: make([]int32, len(t.Nodes)), inFlight: make([]int32, len(t.Calls)),
	}
	for i, c := range t.Calls {
		f.callOf[c.Index] = int32(i)
	}
	f.wireSet = newFrontier(t.Nodes, func(node int32, delta int) { f.wire.move(&t.Nodes[node], delta) })
	f.toolSet = newFrontier(t.Nodes, func(node int32, delta int) { f.tools.move(&t.Nodes[node], delta) })
	f.allSet = newFrontier(t.Nodes, func(node int32, delta int) {
		n := &t.Nodes[node]
		f.all.move(n, delta)
		if n.Turn != tree.None {
			f.turns[n.Turn].move(n, delta)
		}
	})
	t.Occupancy = make(Steps, 0, 2*len(t.Calls))
	sweep(starts, t.flights(), f.happen, f.settle)
	f.store()
}

// store gives the calls and the turns their figures.
func (f *flight) store() {
	for i, count := range f.inFlight {
		f.Calls[i].InFlight = count
	}
	for i, turn := range f.turns {
		f.Turns[i].Peak, f.Turns[i].CallTime = turn.peak, time.Duration(min(turn.callTime, math.MaxInt64/2))
	}
}

func (f *flight) happen(m moment) {
	n, delta := &f.Nodes[m.node], 1
	if m.what == lands || m.what == workEnds {
		delta = -1
	}
	if m.what == takesOff && n.Kind != work.NoCall && n.Stage != work.Wait {
		f.joined = append(f.joined, f.callOf[m.node])
	}
	if n.CountedWithFirst { // Another tool that was asked for with it stands for both.
		return
	}
	if n.Turn != tree.None {
		turn := &f.turns[n.Turn]
		turn.callTime += float64(turn.count()) * float64(m.at-turn.since)
		turn.since, f.touched = m.at, append(f.touched, n.Turn)
	}
	if m.what == workBegins || m.what == workEnds {
		f.all.work += int32(delta)
		f.tools.work += int32(delta)
		if n.Turn != tree.None {
			f.turns[n.Turn].work += int32(delta)
		}
		return
	}
	f.allSet.move(m.node, delta)
	if n.Stage == work.Wire || n.Stage >= work.Wait {
		f.wireSet.move(m.node, delta)
	}
	if n.Kind == work.ToolCall || n.Stage >= work.Wait {
		f.toolSet.move(m.node, delta)
	}
}

// settle reads the levels once all that happens in an instant has, so that a call
// that starts as another ends is no overlap.
func (f *flight) settle(now, _ int64) {
	count, before := f.all.count(), 0
	if len(f.Occupancy) > 0 {
		before = f.Occupancy[len(f.Occupancy)-1].InFlight
	}
	if count != before {
		f.Occupancy = append(f.Occupancy, Step{time.Duration(now - f.Start), count})
	}
	for _, call := range f.joined {
		f.inFlight[call] = int32(max(count, 1))
	}
	for _, turn := range f.touched {
		f.turns[turn].peak = max(f.turns[turn].peak, int32(f.turns[turn].count()))
	}
	f.touched, f.joined = f.touched[:0], f.joined[:0]
	f.WirePeak, f.ToolPeak = max(f.WirePeak, f.wire.count()), max(f.ToolPeak, f.tools.count())
}

// leastPruned is the fewest ends of calls that are worth going through.
const leastPruned = 256

// flights lists when a call leaves the client's queue and ends, and when a wait
// on a person starts and ends.
func (t *Timeline) flights() lister {
	anyInferred := slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Has(span.Inferred | span.Polls) })
	// A call whose start was rounded down takes off once the calls that ended
	// within that millisecond have landed.
	lastEndIn, pruneAt := map[int64]int64{}, leastPruned
	return func(node int32, moments []moment) []moment {
		n := &t.Nodes[node]
		if n.Has(span.Observation) {
			return moments
		}
		if anyInferred && n.Stage != work.NoStage && !n.Has(span.Inferred|span.Polls) {
			moments = append(moments, moment{n.Start, node, workBegins}, moment{max(n.End, t.backoffs[node]), node, workEnds})
		}
		start, queue := n.Start, n.Facts().Phases[work.Queue].N()
		switch {
		case n.Kind == work.NoCall:
			if n.Stage < work.Wait {
				return moments
			}
		case n.StillQueued() || queue > 0 && queue >= n.End-n.Start:
			return moments
		case n.Slop() > 0:
			start = min(max(start+queue, lastEndIn[n.Start]), n.End)
			millisecond := n.End - n.End%int64(time.Millisecond)
			lastEndIn[millisecond] = max(lastEndIn[millisecond], n.End)
			if len(lastEndIn) > pruneAt { // The nodes come by start, so what is past is not asked for again.
				maps.DeleteFunc(lastEndIn, func(at, _ int64) bool { return at < n.Start })
				pruneAt = max(2*len(lastEndIn), leastPruned)
			}
		default:
			start += queue
		}
		return append(moments, moment{start, node, takesOff}, moment{n.End, node, lands})
	}
}
