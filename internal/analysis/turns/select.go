package turns

import (
	"maps"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// SelectTrace returns the spans of the turn that a trace is part of. A trace that holds no
// turn, as a health check does, or several, as a command's can, is taken as it is.
// It takes over spans, which are those that the tree was made from.
func (p Partition) SelectTrace(spans []*span.Span, trace span.TraceID) []*span.Span {
	turns := map[int32]bool{}
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Trace == trace && n.Turn != tree.None {
			turns[n.Turn] = true
		}
	}
	if len(turns) != 1 {
		return slices.DeleteFunc(spans, func(s *span.Span) bool { return s.Trace != trace })
	}
	return p.SelectTurn(spans, slices.Collect(maps.Keys(turns))[0])
}

// SelectTurn returns a turn's spans as they were read, and takes spans over. Only a joined
// turn need not be made of whole traces, and is cut out of the repaired tree instead.
func (p Partition) SelectTurn(spans []*span.Span, turn int32) []*span.Span {
	if p.Turns[turn].Joined {
		return p.SpansByTurn()[turn]
	}
	traces := map[span.TraceID]bool{}
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Turn == turn {
			traces[n.Trace] = true
		}
	}
	return slices.DeleteFunc(spans, func(s *span.Span) bool { return !traces[s.Trace] })
}
