package turns

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// ofTraces makes a turn of each trace that holds a call or a stage, so that a health check
// is none. A script that opens no span of its own makes a trace of every call, so such
// bare calls are one turn together.
//
//	trace 1  |--POST /chat--|                           turn 0
//	            |-model-|
//	trace 2       |-GET /health-|                       none
//	trace 3                       |-model-|             turn 1
//	trace 4                                 |-tool-|    turn 1
func ofTraces(nodes []tree.Node) (turns []Turn) {
	const unnumbered = tree.None
	byTrace := map[span.TraceID]int32{} // the turn of each trace that holds work
	for root := range tree.Children(nodes, tree.None) {
		if slices.ContainsFunc(nodes[root:nodes[root].Last+1], func(n tree.Node) bool { return n.IsWork() }) {
			byTrace[nodes[root].Trace] = unnumbered
		}
	}
	turns = make([]Turn, 0, len(byTrace))
	bare := int32(tree.None) // the turn of the bare calls
	for root := range tree.Children(nodes, tree.None) {
		n := &nodes[root]
		turn, holdsWork := byTrace[n.Trace]
		switch {
		case !holdsWork:
			continue
		case turn != unnumbered: // A trace has several roots if some parents are missing.
		case n.IsBare() && bare != tree.None:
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
