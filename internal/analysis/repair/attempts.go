package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// splitAttempts makes a call of each attempt, where a producer has one span for
// them all, as Claude Code does. Left whole, the failures and the sleeps after
// them would pass for a slow stream.
//
//	recorded   |1-------2-----------3---------|    with the start of each attempt
//	repaired   |-failed-|--failed---|--model--|
//
// It needs one node for each call, with its true end: a new node would otherwise be matched
// or merged as if someone had recorded it. It leaves no model call with Attempts.
func splitAttempts(nodes []tree.Node) []tree.Node {
	given := len(nodes)
	for i := range given {
		whole := nodes[i]
		if whole.Kind != work.ModelCall || whole.Facts().Attempts == nil {
			continue
		}
		starts := slices.DeleteFunc(slices.Clone(*whole.Facts().Attempts), func(at int64) bool { return at > whole.End })
		slices.Sort(starts)
		for _, next := range starts[min(1, len(starts)):] {
			if next > nodes[i].Start {
				nodes = append(nodes, failedAttempt(nodes[i], next))
				nodes[i].Start = next
			}
		}
		// The span's own number may count attempts that it has no start for. LinkRetries numbers the nodes.
		d := nodes[i].EditDetail()
		d.Attempt, d.Attempts = maybe.Int{}, nil
	}
	if len(nodes) == given {
		return nodes
	}
	return tree.Rearrange(nodes)
}

// failedAttempt returns the part of a call before its next attempt began. When
// the failure came is not told, so the attempt takes in the sleep after it.
func failedAttempt(call tree.Node, next int64) tree.Node {
	whole := call.Facts()
	call.ID, call.End, call.Recorded.End, call.Flags = 0, next, next, span.Failed|span.HoldsBackoff
	call.Detail = span.NewDetail()
	call.Detail.Model, call.Detail.Server = whole.Model, whole.Server
	return call
}
