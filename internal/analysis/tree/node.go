package tree

import (
	"cmp"
	"time"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Node is a span in its place in the tree. Its End, Stage and Kind are what
// the span comes to once the spans around it are taken into account.
type Node struct {
	*span.Span
	End     int64
	Up      int32 // the parent
	Last    int32 // the subtree is the nodes from this one to Last
	Within  int32 // the nearest call above
	Turn    int32 // span.None outside every turn
	Attempt int32 // of a request, from 1; 0 for anything else
	// Together marks inferred tools that one reply asked for, which cannot be told
	// apart. All but the first are also Silent.
	Together bool
	// Silent marks a node that owns no time, and does not keep the run from idling.
	Silent bool
	Stage  work.Stage
	Kind   work.Kind
}

// Length returns the time from the node's start to its end, less any that a tool
// waited for a person.
func (n *Node) Length() time.Duration { return time.Duration(n.End - n.Start - n.Facts().Waited.N()) }

// Label returns what to call the node. A call with no name goes by its model or server.
func (n *Node) Label() string {
	return cmp.Or(n.Name, n.Facts().Model, n.Facts().Server, n.Span.Stage.String())
}

// Callee returns whom a request went to: the name that the user gave the call,
// else its model, else its server.
func (n *Node) Callee() string {
	if n.Has(span.Named) {
		return n.Name
	}
	return cmp.Or(n.Facts().Model, n.Facts().Server, n.Label())
}

// IsWork reports whether the node is a call or a stage, which are what make a turn.
func (n *Node) IsWork() bool { return n.Kind != work.NoCall || n.Stage != work.NoStage }

// ErrorType returns the error.type of a node that failed.
func (n *Node) ErrorType() string {
	if !n.Has(span.Failed) {
		return ""
	}
	return cmp.Or(n.Facts().Error, names.ErrorOther)
}

// Amend gives the node a copy of its span to change, since the records are
// analysed again at every flush. Only the Size and the Prompt stay shared.
func (n *Node) Amend(change func(*span.Span, *span.Detail)) {
	s, detail := *n.Span, *n.Facts()
	s.Detail = &detail
	detail.Phases, detail.Labels, detail.Counts = new(*detail.Phases), new(*detail.Labels), new(*detail.Counts)
	change(&s, &detail)
	n.Span = &s
}

// Stretch is the part of a call that one phase takes.
type Stretch struct {
	Phase      work.Phase
	Start, End int64
}

// Stretches appends the call's phases, end to end, to into.
func (n *Node) Stretches(into []Stretch) []Stretch {
	phases, at := n.Facts().Phases, n.Start
	add := func(phase work.Phase, length int64) {
		if length = min(length, n.End-at); length > 0 {
			into = append(into, Stretch{phase, at, at + length})
			at += length
		}
	}
	for phase := range work.Stream {
		add(phase, phases[phase].N())
	}
	rest := work.Unphased
	switch {
	case phases[work.Stream].Known() || phases[work.FirstToken].Known():
		rest = work.Stream
	case n.StillQueued():
		rest = work.Queue
	case n.Has(span.HoldsBackoff):
		rest = work.Backoff
	}
	add(rest, n.End-at)
	return into
}

// StillQueued reports whether an unfinished call never left the client's queue.
// otelocc records the queue's length as soon as a call leaves it.
func (n *Node) StillQueued() bool {
	return n.Has(span.Measured) && n.Has(span.Unfinished) && !n.Facts().Phases[work.Queue].Known()
}
