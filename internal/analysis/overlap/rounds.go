package overlap

import (
	"iter"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// round is a reply, the tools that it asked for, and the request that has their results.
type round struct {
	asker, answer timeline.Call
	tools         Group
}

// rounds yields the rounds of each loop in order. A loop is a turn, or the inside of a tool that holds a sub-agent.
func rounds(t *timeline.Timeline) iter.Seq[round] {
	type loop struct{ turn, within int32 }
	return func(yield func(round) bool) {
		open := map[loop]round{}
		seen := make([]int32, len(t.Turns))
		for _, c := range t.Calls {
			key := loop{c.Turn, c.Within}
			r, asked := open[key]
			switch {
			case c.Has(span.Embeds | span.Aside):
			case c.Stage == work.Wire:
				if r.answer = c; len(r.tools) > 0 && !yield(r) {
					return
				}
				open[key] = round{asker: c}
			case asked && c.Kind == work.ToolCall:
				r.tools = append(r.tools, c.Index)
				open[key] = r
			}
			if seen[c.Turn]++; seen[c.Turn] == t.Turns[c.Turn].Calls { // The turn is over.
				delete(open, loop{c.Turn, tree.None})
			}
		}
	}
}

// EffectOf returns what a tool call does: by its author's mark, or else its stage, or else its name.
// A question to a person counts as a write, since the answer can change anything.
func EffectOf(n *tree.Node) work.Effect {
	if n.Has(span.ReadOnly) {
		return work.Reads
	}
	switch n.Stage {
	case work.Walk, work.Pack:
		return work.Reads
	case work.Apply, work.Wait:
		return work.Writes
	default:
		return work.EffectOfName(n.Name)
	}
}
