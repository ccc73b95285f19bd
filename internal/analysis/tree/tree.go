package tree

import (
	"cmp"
	"iter"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Arrange lays spans out as a tree in preorder: parents come before their
// children and siblings by start, so that each subtree is a range. A span that
// is given twice counts once, and one whose parent is missing is a root.
func Arrange(spans []*span.Span) []Node {
	spans = span.Distinct(spans)
	return layOut(spans, findParents(spans), func(i int32) Node {
		s := spans[i]
		if s.Has(span.Observation) {
			return Node{Span: s, End: s.Closes(), Turn: span.None, Silent: true}
		}
		return Node{Span: s, End: s.Closes(), Turn: span.None, Stage: s.Stage, Kind: s.Kind}
	})
}

// Rearrange lays the nodes out again after some were added, or given another Up.
// All else that was set on them stays, but for Within, which follows from the tree.
func Rearrange(nodes []Node) []Node {
	spans, parents := make([]*span.Span, len(nodes)), make([]int32, len(nodes))
	for i := range nodes {
		spans[i], parents[i] = nodes[i].Span, nodes[i].Up
	}
	return layOut(spans, parents, func(i int32) Node { return nodes[i] })
}

// findParents returns the index of each distinct span's parent.
func findParents(spans []*span.Span) (parents []int32) {
	parents = make([]int32, len(spans))
	for first, next := 0, 0; first < len(spans); first = next {
		for next < len(spans) && spans[next].Trace == spans[first].Trace {
			next++
		}
		for i := first; i < next; i++ {
			at, found := span.Find(spans[first:next], spans[i].Trace, spans[i].Parent)
			parents[i] = span.None
			if found && spans[i].Parent != 0 {
				parents[i] = int32(first + at)
			}
		}
	}
	return parents
}

// breakCycles makes a root of the earliest span in each loop of parents.
func breakCycles(spans []*span.Span, parents []int32) {
	reachedFrom := make([]int32, len(spans)) // the span whose climb first passed here, from 1
	for i := range spans {
		mark, at := int32(i+1), int32(i)
		for at != span.None && reachedFrom[at] == 0 {
			reachedFrom[at] = mark
			at = parents[at]
		}
		if at == span.None || reachedFrom[at] != mark {
			continue
		}
		earliest := at
		for next := parents[at]; next != at; next = parents[next] {
			if spans[next].Start < spans[earliest].Start {
				earliest = next
			}
		}
		parents[earliest] = span.None
	}
}

// layOut uses no recursion, since a chain of parents can be as long as the run.
// It overwrites parents.
func layOut(spans []*span.Span, parents []int32, nodeOf func(int32) Node) []Node {
	breakCycles(spans, parents)
	order := make([]int32, len(spans))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(spans[a].Start, spans[b].Start), cmp.Compare(spans[a].End, spans[b].End), cmp.Compare(a, b))
	})

	// Link each span in front of its later siblings.
	firstRoot, firstChild, nextSibling := int32(span.None), slices.Repeat([]int32{span.None}, len(spans)), parents
	for _, i := range slices.Backward(order) {
		first := &firstRoot
		if parent := parents[i]; parent != span.None {
			first = &firstChild[parent]
		}
		nextSibling[i], *first = *first, i
	}

	nodes := make([]Node, 0, len(spans))
	var resume []int32 // the next sibling of each node above
	for next, up := firstRoot, int32(span.None); next != span.None; {
		at := int32(len(nodes))
		nodes = append(nodes, nodeOf(next))
		nodes[at].Up = up
		resume, next, up = append(resume, nextSibling[next]), firstChild[next], at
		for next == span.None && up != span.None {
			nodes[up].Last = at
			resume, next, up = resume[:len(resume)-1], resume[len(resume)-1], nodes[up].Up
		}
	}
	FindEnclosingCalls(nodes)
	return nodes
}

// FindEnclosingCalls sets every node's Within, after some have stopped being calls.
func FindEnclosingCalls(nodes []Node) {
	for i := range nodes {
		nodes[i].Within = EnclosingCall(nodes, i)
	}
}

// EnclosingCall returns the nearest call above a node. Its parent's Within must be right.
func EnclosingCall(nodes []Node, i int) int32 {
	up := nodes[i].Up
	if up == span.None || nodes[up].Kind != work.NoCall {
		return up
	}
	return nodes[up].Within
}

// Children yields the children of parent by start, or the roots for span.None.
func Children(nodes []Node, parent int32) iter.Seq[int32] {
	last := int32(len(nodes)) - 1
	if parent != span.None {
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
func ByStart(nodes []Node) []Start {
	starts := make([]Start, len(nodes))
	for i := range nodes {
		starts[i] = Start{nodes[i].Start, int32(i)}
	}
	slices.SortFunc(starts, func(a, b Start) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Index, b.Index)) })
	return starts
}
