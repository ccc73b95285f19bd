package repair

import (
	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// mostNested is how many sub-agents deep a wait is still taken from the calls around it.
const mostNested = 8

// noteWaits tells each call how long it waited for a person or a hook, or the machine slept.
// That is no part of the tool's own length.
//
//	tool         |--------------------|
//	  approval   |--------------|
//	its length                  |-----|
//
// It needs the tools' final ends. It must come after every repair that compares lengths,
// which mean a span's whole extent. It leaves Waited set on each tool with a wait within it.
func noteWaits(nodes []tree.Node) []tree.Node {
	waits := map[*tree.Node][]interval.Interval{}
	for i := range nodes {
		n := &nodes[i]
		if n.Stage < work.Wait || !n.TakesTime() {
			continue
		}
		// A tool whose job is to ask a person is a wait from end to end, and keeps its length.
		tool := tree.CallAbove(nodes, n)
		for depth := 0; tool != nil && tool.Stage != work.Wait && depth < mostNested; depth++ {
			waits[tool] = append(waits[tool], interval.Interval{Start: max(n.Start, tool.Start), End: min(n.End, tool.End)})
			tool = tree.CallAbove(nodes, tool)
		}
	}
	for tool, parts := range waits {
		tool.EditDetail().Waited = maybe.Of(interval.Union(parts).Length())
	}
	return nodes
}
