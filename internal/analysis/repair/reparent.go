package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// maxParents bounds the search for a node's new parent to those that started last.
const maxParents = 256

// reparenting moves nodes under the nodes that they really ran in, where the parent
// links do not say so and only the times can.
type reparenting struct {
	children, parents []int32 // the candidates, by start
	// lateShare is how much of a child may be over by the time that its parent starts.
	lateShare float64
	// fits reports whether child ran in parent. previous is the child that was last
	// moved under that parent, or nil.
	fits func(parent, child, previous *tree.Node) bool
}

// apply moves each child under the parent that fits it most tightly, and returns the new tree.
func (r reparenting) apply(nodes []tree.Node) []tree.Node {
	previous := map[int32]*tree.Node{}
	moves := map[int32]int32{}
	var open []int32 // the parents that have started, and may not have ended
	waiting := r.parents
	for _, c := range r.children {
		child := &nodes[c]
		latest := child.Start + tolerance.Rounding + int64(r.lateShare*float64(child.Length()))
		for len(waiting) > 0 && nodes[waiting[0]].Start <= latest {
			open, waiting = append(open, waiting[0]), waiting[1:]
		}
		open = open[max(0, len(open)-maxParents):]
		open = slices.DeleteFunc(open, func(p int32) bool { return nodes[p].End < child.Start })

		best := int32(tree.None)
		for _, p := range open {
			if tree.Related(nodes, p, c) || !r.fits(&nodes[p], child, previous[p]) {
				continue
			}
			if best == tree.None || fitsBetter(&nodes[p], &nodes[best], child) {
				best = p
			}
		}
		if best != tree.None {
			moves[c], previous[best] = best, child
		}
	}
	if len(moves) == 0 {
		return nodes
	}
	for child, parent := range moves {
		nodes[child].Up = parent
	}
	return tree.Rearrange(nodes)
}

// fitsBetter reports whether a is more likely than b to be a child's parent. Calls that start
// together, as a title's and the first of a turn do, are told apart by their tokens.
func fitsBetter(a, b, child *tree.Node) bool {
	hasItsTokens := func(parent *tree.Node) bool {
		return child.Facts().OutputTokens.Known() && parent.Facts().OutputTokens == child.Facts().OutputTokens
	}
	if hasItsTokens(a) != hasItsTokens(b) {
		return hasItsTokens(a)
	}
	return distance(a, child) < distance(b, child)
}

// distance is how far apart two nodes' starts are, plus how far apart their ends are.
func distance(a, b *tree.Node) int64 {
	return max(a.Start-b.Start, b.Start-a.Start) + max(a.End-b.End, b.End-a.End)
}

// contains reports whether inner lies inside outer, within the tolerances.
//
//	outer        |--------------|
//	inner      |<------------------>|    at the most
//	        Rounding            LateEnd, or Rounding if that is more
func contains(outer, inner *tree.Node) bool {
	late := max(tolerance.Rounding, tolerance.LateEnd(int64(outer.Length())))
	return inner.Start+tolerance.Rounding >= outer.Start && inner.End <= outer.End+late
}

// fills reports whether inner lies inside outer, and takes at least that share of it.
func fills(outer, inner *tree.Node, share float64) bool {
	return contains(outer, inner) && float64(inner.Length()) >= share*float64(outer.Length())
}

// innermostRequests returns the requests that have no other directly within them, by start.
func innermostRequests(nodes []tree.Node) (requests []int32) {
	wraps := make([]bool, len(nodes))
	for i := range slices.Backward(nodes) {
		if !nodes[i].Kind.IsRequest() {
			continue
		}
		if outer := tree.Within(nodes, &nodes[i]); outer != tree.None {
			wraps[outer] = true
		}
		if !wraps[i] {
			requests = append(requests, int32(i))
		}
	}
	tree.SortByStart(nodes, requests)
	return requests
}

// inRequest reports whether the nearest call above a node is a request.
func inRequest(nodes []tree.Node, n *tree.Node) bool {
	outer := tree.CallAbove(nodes, n)
	return outer != nil && outer.Kind.IsRequest()
}

// isTimedTool reports whether a node is a tool call with a span that the agent made.
func isTimedTool(n *tree.Node) bool { return n.Kind == work.ToolCall && !n.Has(span.Inferred) }
