package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Result is a run's spans once they are repaired.
type Result struct {
	Nodes     []tree.Node
	Spans     int // the distinct spans that were given
	Backwards int // spans that end before they start, and so take no time
	Unrelated int // spans of programs that the agent ran, which are left out
}

// repairs are made in this order. Each takes the nodes over, and returns them.
var repairs = []func([]tree.Node) []tree.Node{
	fillMissingEnds,
	// Put the spans of one call inside one another, and then leave one of them.
	reparentProxied,
	reparentDuplicates,
	mergeNested,
	// Give each call its true extent.
	endAtReply,
	endAtHandOver,
	splitAttempts,
	// Mend the counts.
	splitRunningTotals,
	fillOmittedZeros,
	separateForks,
	// Sort out the tools.
	nameScripts,
	reparentSubAgents,
	settleInferred,
	// Take from them the time that is not theirs.
	settleProcesses,
	addHooks,
	namePolls,
	addApprovals,
	noteWaits,
}

// Apply arranges the spans and repairs them.
func Apply(spans []*span.Span) Result {
	own := spans
	if slices.ContainsFunc(spans, func(s *span.Span) bool { return s.Has(span.Command) }) {
		own = WithoutDescendants(spans)
	}
	nodes := tree.Arrange(own)
	result := Result{Spans: len(nodes)}
	if len(own) < len(spans) {
		result.Spans = len(span.Distinct(spans))
		result.Unrelated = result.Spans - len(nodes)
	}
	for i := range nodes {
		if n := &nodes[i]; n.Recorded.End != 0 && n.Recorded.End < n.Start {
			result.Backwards++
		}
	}
	for _, repair := range repairs {
		nodes = repair(nodes)
	}
	result.Nodes = nodes
	return result
}

// fillMissingEnds lets a span that was exported with no end last as long as its parent.
//
//	turn     |--------------|
//	  tool        |. . . . .|
//
// It needs the recorded parents, so it comes first. It leaves none but roots without an end.
func fillMissingEnds(nodes []tree.Node) []tree.Node {
	for i := range nodes {
		if n := &nodes[i]; n.Recorded.End == 0 && n.Start > 0 && n.Up != tree.None {
			n.End = max(n.Start, nodes[n.Up].End)
			n.Recorded.End = n.End
		}
	}
	return nodes
}
