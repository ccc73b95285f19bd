package repair

import (
	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// noteWaits tells each tool how long it waited for a person, as for an approval.
// That is no part of the tool's own length.
func noteWaits(nodes []tree.Node) {
	waits := map[int32][]interval.Interval{}
	for i := range nodes {
		n := &nodes[i]
		if n.Stage != work.Wait || tree.Within(nodes, n) == span.None {
			continue
		}
		if tool := &nodes[tree.Within(nodes, n)]; tool.Kind == work.ToolCall && tool.Stage != work.Wait {
			waits[tree.Within(nodes, n)] = append(waits[tree.Within(nodes, n)], interval.Interval{Start: max(n.Start, tool.Start), End: min(n.End, tool.End)})
		}
	}
	for tool, parts := range waits {
		nodes[tool].EditDetail().Waited = maybe.Of(interval.Union(parts).Length())
	}
}
