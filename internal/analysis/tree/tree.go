package tree

import (
	"cmp"
	"iter"
	"slices"

	"github.com/stagebar/stagebar/internal/model/work"
)

// Within returns the nearest call above a node, or None. It goes by the tree as it is
// now, so a call that has just been demoted is passed over.
//
// It notes the answer on the nodes that it climbs past, which keeps a deep tree from
// taking quadratic time. Asking again writes nothing, until a call above is demoted.
func Within(nodes []Node, n *Node) int32 {
	call := n.above
	for call != None && nodes[call].Kind == work.NoCall {
		call = nodes[call].above
	}
	for n.above != call {
		next := &nodes[n.above]
		n.above, n = call, next
	}
	return call
}

// CallAbove is [Within] for those who want the node. It returns nil if there is none.
func CallAbove(nodes []Node, n *Node) *Node {
	if call := Within(nodes, n); call != None {
		return &nodes[call]
	}
	return nil
}

// Related reports whether two nodes are the same, or one lies below the other.
func Related(nodes []Node, a, b int32) bool { return max(a, b) <= nodes[min(a, b)].Last }

// Pick returns the nodes that are wanted, by start.
func Pick(nodes []Node, wanted func(*Node) bool) (picked []int32) {
	for i := range nodes {
		if wanted(&nodes[i]) {
			picked = append(picked, int32(i))
		}
	}
	SortByStart(nodes, picked)
	return picked
}

// SortByStart sorts indexes by their nodes' starts, and equal ones as the tree does.
func SortByStart(nodes []Node, indexes []int32) {
	slices.SortFunc(indexes, func(a, b int32) int {
		return cmp.Or(cmp.Compare(nodes[a].Start, nodes[b].Start), cmp.Compare(a, b))
	})
}

// Children yields the children of parent by start, or the roots for None.
func Children(nodes []Node, parent int32) iter.Seq[int32] {
	last := int32(len(nodes)) - 1
	if parent != None {
		last = nodes[parent].Last
	}
	return func(yield func(int32) bool) {
		for child := parent + 1; child <= last && yield(child); {
			child = nodes[child].Last + 1
		}
	}
}

// Start is when a node starts.
type Start struct {
	At    int64
	Index int32
}

// ByStart lists the nodes in the order in which they start.
func ByStart(nodes []Node) []Start { return sortedStarts(nodes, cmp.Compare) }

// sortedStarts orders the nodes that start at once by tie, which is given their indexes.
func sortedStarts(nodes []Node, tie func(a, b int32) int) []Start {
	starts := make([]Start, len(nodes))
	for i := range nodes {
		starts[i] = Start{nodes[i].Start, int32(i)}
	}
	slices.SortFunc(starts, func(a, b Start) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return tie(a.Index, b.Index)
	})
	return starts
}
