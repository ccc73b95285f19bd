package turns

import (
	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Turn is one piece of work that someone waits for. Its nodes have its index as their Turn.
type Turn struct {
	interval.Interval
	Root int32 // its first node
	Bare bool  // made of stages and calls with no parent span
	// Joined says that it was put together from a command's calls, so that it goes on
	// between its spans.
	Joined bool
}

// Partition is a tree divided into turns.
type Partition struct {
	Nodes []tree.Node
	Turns []Turn // by start
	// Command is the node around the command of stagebar run, or None.
	Command int32
}

// Find divides a repaired tree into turns, and takes the slice over. Every call and stage
// gets a turn. The only exceptions are the nodes that it adds itself, for the time that a
// command waited for a person between turns.
func Find(nodes []tree.Node) Partition {
	root := findCommand(nodes)
	if root == tree.None {
		return Partition{nodes, ofTraces(nodes), tree.None}
	}
	nodes, turns := ofCommand(nodes, root)
	return Partition{nodes, turns, findCommand(nodes)} // Added nodes may have moved the root.
}

// findCommand returns the root of the command, if the spans are those of one pass.
func findCommand(nodes []tree.Node) int32 {
	found := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Command|span.OneTurn) && !n.IsWork() })
	if len(found) != 1 {
		return tree.None
	}
	return found[0]
}

// SpansByTurn returns each turn's spans, in a form that can be analysed alone. A turn of
// a command gets a root of its own length, and the parts of spans and processes within that.
//
//	session  |---------------------------|
//	process        |------|
//	turn              |--------|
//	result            |--------|  the root, and the session
//	                  |---|       the process
func (p Partition) SpansByTurn() [][]*span.Span {
	spans := make([][]*span.Span, len(p.Turns))
	var processes []*span.Span // those in no turn
	for i := range p.Nodes {
		n := &p.Nodes[i]
		switch {
		case n.Turn == tree.None && n.Has(span.Process):
			processes = append(processes, n.Record())
		case n.Turn == tree.None || int32(i) == p.Command:
		case p.Turns[n.Turn].Joined:
			spans[n.Turn] = appendWithin(spans[n.Turn], n.Record(), p.Turns[n.Turn].Interval)
		default:
			spans[n.Turn] = append(spans[n.Turn], n.Record())
		}
	}
	if p.Command == tree.None {
		return spans
	}
	for i, turn := range p.Turns {
		root := p.Nodes[p.Command].Record()
		root.Start, root.End, root.Flags = turn.Start, turn.End, span.OneTurn
		spans[i] = append(spans[i], root)
		for _, process := range processes {
			spans[i] = appendWithin(spans[i], process, turn.Interval)
		}
	}
	return spans
}

// appendWithin appends the part of a span that lies within bounds, if any does.
func appendWithin(spans []*span.Span, s *span.Span, bounds interval.Interval) []*span.Span {
	if s.Closes() < bounds.Start || s.Start > bounds.End {
		return spans
	}
	if s.Start < bounds.Start || s.End > bounds.End {
		s = new(*s)
		s.Start, s.End = max(s.Start, bounds.Start), min(s.End, bounds.End)
	}
	return append(spans, s)
}
