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
		if n.Stage != work.Wait || n.Silent || n.Within == span.None {
			continue
		}
		if tool := &nodes[n.Within]; tool.Kind == work.ToolCall && tool.Stage != work.Wait {
			waits[n.Within] = append(waits[n.Within], interval.Interval{Start: max(n.Start, tool.Start), End: min(n.End, tool.End)})
		}
	}
	for tool, parts := range waits {
		nodes[tool].Amend(func(_ *span.Span, d *span.Detail) { d.Waited = maybe.Of(interval.Union(parts).Length()) })
	}
}
