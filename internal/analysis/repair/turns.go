package repair

import (
	"slices"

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

// turnsByTrace makes a turn of each trace that holds a call or a stage, so that a
// health check is none. Those with no parent span are each a trace, but one turn together.
func turnsByTrace(nodes []tree.Node) (turns []Turn) {
	const unnumbered = span.None
	byTrace := map[span.TraceID]int32{} // the turn of each trace that holds work
	for root := range tree.Children(nodes, span.None) {
		if slices.ContainsFunc(nodes[root:nodes[root].Last+1], func(n tree.Node) bool { return n.IsWork() }) {
			byTrace[nodes[root].Trace] = unnumbered
		}
	}
	turns = make([]Turn, 0, len(byTrace))
	bare := int32(span.None)
	for root := range tree.Children(nodes, span.None) {
		n := &nodes[root]
		turn, works := byTrace[n.Trace]
		switch {
		case !works:
			continue
		case turn != unnumbered:
		case n.IsBare() && bare != span.None:
			turn = bare
		default:
			turn = int32(len(turns))
			turns = append(turns, Turn{Interval: interval.Interval{Start: n.Start, End: n.Start}, Root: root, Bare: n.IsBare()})
			if n.IsBare() {
				bare = turn
			} else {
				byTrace[n.Trace] = turn
			}
		}
		for i := root; i <= n.Last; i++ {
			nodes[i].Turn = turn
			if nodes[i].TakesTime() {
				turns[turn].Start = min(turns[turn].Start, nodes[i].Start)
				turns[turn].End = max(turns[turn].End, nodes[i].OpenUntil())
			}
		}
	}
	return turns
}
