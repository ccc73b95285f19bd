package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Tree is a run's spans once they are repaired.
type Tree struct {
	Nodes     []tree.Node
	Spans     int // the distinct spans that were given
	Backwards int // spans that end before they start
	Unrelated int // spans of programs that the agent ran, which are left out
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
	out.Nodes = nodes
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
