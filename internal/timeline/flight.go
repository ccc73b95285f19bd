package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/conv"
)

// What can happen in the sweep of calls. Within an instant they come in this
// order, so that a call of no length takes off before it lands.
const (
	takesOff int8 = iota
	lands
)

// countFlight computes occupancy: over all calls, within each turn, and for
// the wire and the tools alone.
func (t *Timeline) countFlight(scratch []moment) {
	callOf := make([]int32, len(t.Nodes))
	for i, c := range t.Calls {
		callOf[c.Index] = int32(i)
	}
	var (
		level, wireLevel, toolLevel int
		turnLevel                   = make([]int32, len(t.Turns))
		touched, joined             []int32
	)
	// A wait is in each frontier only to hide the call above it.
	counts := func(node int32) bool { return t.Nodes[node].Stage != conv.Wait }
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

	moments := t.flights(scratch)
	t.Occupancy = make(Steps, 0, len(moments))
	sweep(moments, func(m moment) {
		n, delta := &t.Nodes[m.node], 1
		if now = m.at; m.what == lands {
			delta = -1
		} else if n.Kind != conv.NoCall && counts(m.node) {
			joined = append(joined, callOf[m.node])
		}
		all.move(m.node, delta)
		if n.Stage == conv.Wire || n.Stage == conv.Wait {
			wire.move(m.node, delta)
		}
		if n.Kind == conv.ToolCall || n.Stage == conv.Wait {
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

// flights lists when each call leaves the client's queue and ends, and when
// each wait on a person starts and ends.
func (t *Timeline) flights(moments []moment) []moment {
	// A call whose start was rounded down takes off once the calls that ended
	// within that millisecond have landed.
	lastEndIn := map[int64]int64{}
	for _, c := range t.Calls {
		queue := c.Facts().Phases[conv.Queue].N()
		if c.stillQueued() || queue > 0 && queue >= c.End-c.Start {
			continue
		}
		start := c.Start + queue
		if c.Slop() > 0 {
			start = min(max(start, lastEndIn[c.Start]), c.End)
			millisecond := c.End - c.End%int64(time.Millisecond)
			lastEndIn[millisecond] = max(lastEndIn[millisecond], c.End)
		}
		moments = append(moments, moment{start, c.Index, takesOff}, moment{c.End, c.Index, lands})
	}
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Stage == conv.Wait && n.Kind == conv.NoCall {
			moments = append(moments, moment{n.Start, int32(i), takesOff}, moment{n.End, int32(i), lands})
		}
	}
	return moments
}
