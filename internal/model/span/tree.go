package span

import (
	"cmp"
	"iter"
	"slices"

	"github.com/stagebar/stagebar/internal/model/work"
)

// Arrange lays spans out as a tree in preorder: parents come before their
// children and siblings by start, so that each subtree is a range. A span that
// is given twice counts once, and one whose parent is missing is a root.
// It also returns the memory in which it sorted, for [ByStart] to use again.
func Arrange(spans []*Span) (nodes []Node, spare []Keyed) {
	order := make([]Keyed, len(spans))
	spans = distinct(spans, order)
	return layOut(spans, findParents(spans), order[:len(spans)], func(i int32) Node {
		s := spans[i]
		if s.Has(Observation) {
			return Node{Span: s, End: s.Closes(), Turn: None, Silent: true}
		}
		return Node{Span: s, End: s.Closes(), Turn: None, Stage: s.Stage, Kind: s.Kind}
	}), order
}

// Rearrange lays the nodes out again after some were added, or given another Up.
// All else that was set on them stays, but for Within, which follows from the tree.
func Rearrange(nodes []Node) []Node {
	spans, parents := make([]*Span, len(nodes)), make([]int32, len(nodes))
	for i := range nodes {
		spans[i], parents[i] = nodes[i].Span, nodes[i].Up
	}
	return layOut(spans, parents, make([]Keyed, len(nodes)), func(i int32) Node { return nodes[i] })
}

// findParents returns the index of each distinct span's parent.
func findParents(spans []*Span) (parents []int32) {
	parents = make([]int32, len(spans))
	for first, next := 0, 0; first < len(spans); first = next {
		for next < len(spans) && spans[next].Trace == spans[first].Trace {
			next++
		}
		for i := first; i < next; i++ {
			at, found := Find(spans[first:next], spans[i].Trace, spans[i].Parent)
			parents[i] = None
			if found && spans[i].Parent != 0 {
				parents[i] = int32(first + at)
			}
		}
	}
	return parents
}

// breakCycles makes a root of the earliest span in each loop of parents.
func breakCycles(spans []*Span, parents []int32) {
	reachedFrom := make([]int32, len(spans)) // the span whose climb first passed here, from 1
	for i := range spans {
		mark, at := int32(i+1), int32(i)
		for at != None && reachedFrom[at] == 0 {
			reachedFrom[at] = mark
			at = parents[at]
		}
		if at == None || reachedFrom[at] != mark {
			continue
		}
		earliest := at
		for next := parents[at]; next != at; next = parents[next] {
			if spans[next].Start < spans[earliest].Start {
				earliest = next
			}
		}
		parents[earliest] = None
	}
}

// layOut uses no recursion, since a chain of parents can be as long as the run.
// It overwrites parents, and sorts in order, which has room for each span.
func layOut(spans []*Span, parents []int32, order []Keyed, nodeOf func(int32) Node) []Node {
	breakCycles(spans, parents)
	for i, s := range spans {
		order[i] = Keyed{s.Start, int32(i)}
	}
	SortKeyed(order, func(a, b int32) int { return cmp.Or(cmp.Compare(spans[a].End, spans[b].End), cmp.Compare(a, b)) })

	// Link each span in front of its later siblings.
	firstRoot, firstChild, nextSibling := int32(None), slices.Repeat([]int32{None}, len(spans)), parents
	for _, k := range slices.Backward(order) {
		first := &firstRoot
		if parent := parents[k.Index]; parent != None {
			first = &firstChild[parent]
		}
		nextSibling[k.Index], *first = *first, k.Index
	}

	nodes := make([]Node, 0, len(spans))
	var resume []int32 // the next sibling of each node above
	for next, up := firstRoot, int32(None); next != None; {
		at := int32(len(nodes))
		nodes = append(nodes, nodeOf(next))
		nodes[at].Up = up
		resume, next, up = append(resume, nextSibling[next]), firstChild[next], at
		for next == None && up != None {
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
	if up == None || nodes[up].Kind != work.NoCall {
		return up
	}
	return nodes[up].Within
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

// ByStart lists the nodes in the order in which they start. The key is the start.
// It overwrites spare, which may be nil.
func ByStart(nodes []Node, spare []Keyed) []Keyed {
	starts := slices.Grow(spare[:0], len(nodes))[:len(nodes)]
	for i := range nodes {
		starts[i] = Keyed{nodes[i].Start, int32(i)}
	}
	SortKeyed(starts, cmp.Compare)
	return starts
}
