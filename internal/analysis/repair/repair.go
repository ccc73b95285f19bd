package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Tree is a run's spans once they are repaired.
type Tree struct {
	Nodes     []tree.Node
	Starts    []tree.Start // the nodes by start
	Spans     int          // the distinct spans that were given
	Backwards int          // spans that end before they start
	Unrelated int          // spans of programs that the agent ran, which are left out
	Turns     []Turn       // by start
	// Backoffs has, by the node of a failed attempt, when the next one began.
	Backoffs map[int32]int64
	// Command is the node around the command of stagebar run, or None.
	Command int32
}

// Apply arranges the spans and makes every repair.
func Apply(spans []*span.Span) Tree {
	own := spans
	if slices.ContainsFunc(spans, func(s *span.Span) bool { return s.Has(span.Command) }) {
		own = WithoutDescendants(spans)
	}
	nodes := tree.Arrange(own)
	out := Tree{Spans: len(nodes), Backwards: mendEnds(nodes)}
	if len(own) < len(spans) {
		out.Spans = len(span.Distinct(spans))
		out.Unrelated = out.Spans - len(nodes)
	}

	// First put each span of a call under the others, whatever its parent says.
	nodes = adoptProxied(nodes)
	nodes = adoptTwins(nodes)
	resolveNested(nodes)
	endAtReply(nodes)
	nodes = splitAttempts(nodes)
	nodes = adoptSubAgents(nodes)
	nodes = settleInferred(nodes)
	noteWaits(nodes)

	out.Command = findCommand(nodes)
	if out.Command == span.None {
		out.Turns = turnsByTrace(nodes)
	} else {
		nodes, out.Turns = turnsOfCommand(nodes, out.Command)
		out.Command = findCommand(nodes)
	}
	out.Nodes, out.Starts = nodes, tree.ByStart(nodes)
	out.Backoffs = linkRetries(nodes, out.Starts, len(out.Turns))
	return out
}

// mendEnds lets a span with no end last as long as its parent. It returns the
// number of spans that end before they start, which take no time.
func mendEnds(nodes []tree.Node) (backwards int) {
	for i := range nodes {
		n := &nodes[i]
		switch {
		case n.Recorded.End >= n.Start:
		case n.Recorded.End != 0:
			backwards++
		case n.Up != span.None:
			n.End = max(n.Start, nodes[n.Up].End)
			n.Recorded.End = n.End
		}
	}
	return backwards
}

// findCommand returns the root of the command, if the spans are those of one pass.
func findCommand(nodes []tree.Node) int32 {
	found := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Command|span.OneTurn) && !n.IsWork() })
	if len(found) != 1 {
		return span.None
	}
	return found[0]
}
