package timeline

import (
	"cmp"
	"time"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
)

// Call is one model, tool or HTTP call.
type Call struct {
	*Node
	Index    int32 // of the node
	InFlight int32 // the count once it had joined; 0 if it never left the queue
	Attempt  int32 // from 1; 0 for a tool
	Retried  bool  // another attempt followed
}

// Length returns the time from the call's start to its end.
func (n *Node) Length() time.Duration { return time.Duration(n.End - n.Start) }

// Label returns what to call the node. A call with no name goes by its model or server.
func (n *Node) Label() string {
	return cmp.Or(n.Name, n.Facts().Model, n.Facts().Server, n.Span.Stage.String())
}

// Joined returns the count in flight once the call had joined, if it did.
func (c Call) Joined() maybe.Int {
	if c.InFlight == 0 {
		return maybe.Int{}
	}
	return maybe.Of(c.InFlight)
}

// Status returns "ok", "error" or "unfinished".
func (c Call) Status() string {
	switch {
	case c.Has(Unfinished):
		return "unfinished"
	case c.Has(Failed):
		return "error"
	}
	return "ok"
}

// ErrorType returns the error.type of a call that failed.
func (c Call) ErrorType() string {
	if !c.Has(Failed) {
		return ""
	}
	return cmp.Or(c.Facts().Error, names.ErrorOther)
}

func (t *Timeline) listCalls(starts []moment) {
	count := 0
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Kind != names.NoCall {
			count++
			t.Turns[n.Turn].Calls++
		}
	}
	t.Calls = make([]Call, 0, count)
	for _, m := range starts {
		if n := &t.Nodes[m.node]; n.Kind != names.NoCall {
			n.call = int32(len(t.Calls))
			t.Calls = append(t.Calls, Call{Node: n, Index: m.node})
		}
	}
}

// Stretch is the part of a call that one phase takes.
type Stretch struct {
	Phase      names.Phase
	Start, End int64
}

// Stretches appends the call's phases, end to end, to into.
func (n *Node) Stretches(into []Stretch) []Stretch {
	phases, at := n.Facts().Phases, n.Start
	add := func(phase names.Phase, length int64) {
		if length = min(length, n.End-at); length > 0 {
			into = append(into, Stretch{phase, at, at + length})
			at += length
		}
	}
	for phase := range names.Stream {
		add(phase, phases[phase].N())
	}
	rest := names.Unphased
	if phases[names.Stream].Known() || phases[names.FirstToken].Known() {
		rest = names.Stream
	} else if n.stillQueued() {
		rest = names.Queue
	}
	add(rest, n.End-at)
	return into
}

// stillQueued relies on otelocc recording the queue as soon as a call leaves it.
func (n *Node) stillQueued() bool {
	return n.Has(Measured) && n.Has(Unfinished) && !n.Facts().Phases[names.Queue].Known()
}
