package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// What can happen in the sweep of calls. Within an instant they come in this
// order, so that a call of no length takes off before it lands.
const (
	takesOff int8 = iota
	lands
)

// countFlight computes occupancy: over all calls, within each turn, and for
// the wire and the tools alone.
func (t *Timeline) countFlight(starts []span.Keyed) {
	var (
		level, wireLevel, toolLevel int
		turnLevel                   = make([]int32, len(t.Turns))
		touched, joined             []int32
	)
	// A wait is in each frontier only to hide the call above it.
	counts := func(node int32) bool { return t.Nodes[node].Stage != names.Wait }
	counter := func(level *int) func(int32, int) {
		return func(node int32, delta int) {
			if counts(node) {
				*level += delta
			}
		}
	}
	wire, tools := newFrontier(t.Nodes, counter(&wireLevel)), newFrontier(t.Nodes, counter(&toolLevel))
	var now int64
	all := newFrontier(t.Nodes, func(node int32, delta int) {
		if turn := t.Nodes[node].Turn; counts(node) {
			level += delta
			turnLevel[turn] += int32(delta)
			t.Turns[turn].CallTime -= time.Duration(delta) * time.Duration(now-t.Start)
			touched = append(touched, turn)
		}
	})

	callOf := make([]int32, len(t.Nodes))
	for i, c := range t.Calls {
		callOf[c.Index] = int32(i)
	}
	t.Occupancy = make(Steps, 0, 2*len(t.Calls))
	sweep(starts, t.flights(), func(m moment) {
		n, delta := &t.Nodes[m.node], 1
		if now = m.at; m.what == lands {
			delta = -1
		} else if n.Kind != names.NoCall && counts(m.node) {
			joined = append(joined, callOf[m.node])
		}
		all.move(m.node, delta)
		if n.Stage == names.Wire || n.Stage == names.Wait {
			wire.move(m.node, delta)
		}
		if n.Kind == names.ToolCall || n.Stage == names.Wait {
			tools.move(m.node, delta)
		}
	}, func(now, _ int64) {
		last := 0
		if len(t.Occupancy) > 0 {
			last = t.Occupancy[len(t.Occupancy)-1].InFlight
		}
		if level != last {
			t.Occupancy = append(t.Occupancy, Step{time.Duration(now - t.Start), level})
		}
		for _, call := range joined {
			t.Calls[call].InFlight = int32(max(level, 1))
		}
		for _, turn := range touched {
			t.Turns[turn].Peak = max(t.Turns[turn].Peak, turnLevel[turn])
		}
		touched, joined = touched[:0], joined[:0]
		t.WirePeak, t.ToolPeak = max(t.WirePeak, wireLevel), max(t.ToolPeak, toolLevel)
	})
}

// flights lists when a call leaves the client's queue and ends, and when a wait
// on a person starts and ends.
func (t *Timeline) flights() lister {
	// A call whose start was rounded down takes off once the calls that ended
	// within that millisecond have landed.
	lastEndIn := map[int64]int64{}
	return func(node int32, moments []moment) []moment {
		n := &t.Nodes[node]
		start, queue := n.Start, n.Facts().Phases[names.Queue].N()
		switch {
		case n.Kind == names.NoCall:
			if n.Stage != names.Wait {
				return moments
			}
		case n.StillQueued() || queue > 0 && queue >= n.End-n.Start:
			return moments
		case n.Slop() > 0:
			start = min(max(start+queue, lastEndIn[n.Start]), n.End)
			millisecond := n.End - n.End%int64(time.Millisecond)
			lastEndIn[millisecond] = max(lastEndIn[millisecond], n.End)
		default:
			start += queue
		}
		return append(moments, moment{start, node, takesOff}, moment{n.End, node, lands})
	}
}
