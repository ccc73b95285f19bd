package tree

import (
	"cmp"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// None is the index of a node that is not there, such as the parent of a root.
const None = -1

// Node is a span in its place in the tree. It holds a copy of the record, which the
// repairs change as the spans around it require. Its Detail is still the record's:
// change that only through [Node.EditDetail].
type Node struct {
	span.Span
	Recorded Recorded

	Up      int32 // the parent, or None
	Last    int32 // the subtree is the nodes from this one to Last
	Turn    int32 // None outside every turn
	Attempt int32 // of a request, from 1; 0 for anything else
	above   int32 // a node above, with no call between it and this one; see [Within]

	// Superseded marks an inferred tool that another span describes better. It is no
	// call any more, and is kept for its links, which still tie its turn together.
	Superseded bool
	// Together marks inferred tools that one reply asked for, which cannot be told apart.
	Together bool
	// CountedWithFirst marks all of those but the first, which owns the time of them all.
	CountedWithFirst bool
}

// Recorded is what a node's producer said, where a repair may say otherwise. A model
// span that stays open while its tools run has two ends:
//
//	|---reply---|---tools---|
//	Start       End         Recorded.End
type Recorded struct {
	End   int64
	Stage work.Stage
	Kind  work.Kind
}

// NewNode returns the node of a span, with no parent and in no turn.
func NewNode(s *span.Span) Node {
	n := Node{Span: *s, Recorded: Recorded{s.End, s.Stage, s.Kind}, Up: None, Turn: None, above: None}
	n.End = s.Closes()
	if s.Has(span.Observation) {
		n.Demote()
	}
	return n
}

// NewPart returns a node for time that an owner such as "(approval)" takes from a parent, which
// may be None. Its Detail is its own.
func NewPart(nodes []Node, parent int32, owner string, during interval.Interval) Node {
	s := &span.Span{Start: during.Start, End: during.End, Name: owner, Stage: work.StageOfOwner(owner),
		Detail: span.NewDetail()}
	if parent != None {
		s.Trace, s.Parent, s.Flags = nodes[parent].Trace, nodes[parent].ID, nodes[parent].Flags&span.Logged
	}
	n := NewNode(s)
	n.Up = parent
	return n
}

// Shift is for a node that now stands that many places further on, as does its turn.
func (n *Node) Shift(nodes, turns int32) {
	n.Last += nodes
	for _, index := range []*int32{&n.Up, &n.above} {
		if *index != None {
			*index += nodes
		}
	}
	if n.Turn != None {
		n.Turn += turns
	}
}

// Record returns the node as a span that can be analysed again. It keeps what the node
// has learnt from other spans, but has the recorded end, stage and kind.
func (n *Node) Record() *span.Span {
	s := n.Span
	s.End, s.Stage, s.Kind = n.Recorded.End, n.Recorded.Stage, n.Recorded.Kind
	return &s
}

// OpenUntil returns when the span itself was closed, which is never before its End.
func (n *Node) OpenUntil() int64 { return max(n.Start, n.Recorded.End) }

// Interval returns the time from the node's start to its end.
func (n *Node) Interval() interval.Interval { return interval.Interval{Start: n.Start, End: n.End} }

// Demote makes the node a plain span: no call, and in no stage. It is never undone.
func (n *Node) Demote() { n.Kind, n.Stage = work.NoCall, work.NoStage }

// TakesTime reports whether the node counts for time at all. One that does not owns
// none, moves neither end of its run or its turn, and does not keep them from idling.
func (n *Node) TakesTime() bool {
	return !n.Has(span.Observation) && !n.Superseded && !n.CountedWithFirst
}

// IsInferredTool reports whether the node is a tool call that nobody timed.
func (n *Node) IsInferredTool() bool { return n.Kind == work.ToolCall && n.Has(span.Inferred) }

// IsBare reports whether the node is a stage or a call that was made with no parent span.
func (n *Node) IsBare() bool { return n.Parent == 0 && n.Recorded.Stage != work.NoStage }

// Length returns the time from the node's start to its end, less any that was not its
// own: a person's, a hook's, or that of a stop.
func (n *Node) Length() time.Duration { return time.Duration(n.End - n.Start - n.Facts().Waited.N()) }

// Label returns what to call the node. A call with no name goes by its model or server.
func (n *Node) Label() string {
	return cmp.Or(n.Name, n.Facts().Model, n.Facts().Server, n.Recorded.Stage.String())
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
// A hook is not: it may run with no prompt at all.
func (n *Node) IsWork() bool {
	return n.Kind != work.NoCall || n.Stage != work.NoStage && n.Stage < work.Other
}

// ErrorType returns the error.type of a node that failed, or that a person stopped.
func (n *Node) ErrorType() string {
	switch {
	case n.Has(span.Interrupted):
		return names.ErrorCanceled
	case !n.Has(span.Failed):
		return ""
	}
	return cmp.Or(n.Facts().Error, names.ErrorOther)
}

// EditDetail gives the node a Detail of its own, and returns it to be changed. Only the
// Size and the Prompt are still shared with the record.
func (n *Node) EditDetail() *span.Detail {
	d := *n.Facts()
	d.Phases, d.Labels, d.Counts = new(*d.Phases), new(*d.Labels), new(*d.Counts)
	n.Detail = &d
	return n.Detail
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
