package tree

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
)

// Arrange lays spans out as a tree. A span that is given twice counts once, and one
// whose parent is missing is a root.
func Arrange(spans []*span.Span) []Node {
	spans = span.Distinct(spans)
	nodes := make([]Node, len(spans))
	for first, next := 0, 0; first < len(spans); first = next { // a trace at a time
		for next < len(spans) && spans[next].Trace == spans[first].Trace {
			next++
		}
		for i, s := range spans[first:next] {
			nodes[first+i] = NewNode(s)
			if parent, found := span.Find(spans[first:next], s.Trace, s.Parent); found && s.Parent != 0 {
				nodes[first+i].Up = int32(first + parent)
			}
		}
	}
	return Rearrange(nodes)
}

// Rearrange lays the nodes out again, after some were appended or given another Up or
// Start. It takes the slice over. Indexes into that mean nothing in the result.
func Rearrange(nodes []Node) []Node {
	breakCycles(nodes)
	firstRoot, firstChild, nextSibling := linkSiblings(nodes)

	// This does not recurse, since a chain of parents can be as long as the run.
	laid := make([]Node, 0, len(nodes))
	var resume []int32 // the next sibling of each node above
	for next, up := firstRoot, int32(span.None); next != span.None; {
		at := int32(len(laid))
		laid = append(laid, nodes[next])
		laid[at].Up, laid[at].above = up, up
		resume, next, up = append(resume, nextSibling[next]), firstChild[next], at
		for next == span.None && up != span.None {
			laid[up].Last = at
			resume, next, up = resume[:len(resume)-1], resume[len(resume)-1], laid[up].Up
		}
	}
	return laid
}

// linkSiblings makes a linked list of the roots, and one of each node's children, by start.
func linkSiblings(nodes []Node) (firstRoot int32, firstChild, nextSibling []int32) {
	order := ByStart(nodes)
	slices.SortStableFunc(order, func(a, b Start) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Compare(nodes[a.Index].Recorded.End, nodes[b.Index].Recorded.End)
	})
	firstRoot = span.None
	firstChild, nextSibling = slices.Repeat([]int32{span.None}, len(nodes)), make([]int32, len(nodes))
	for _, start := range slices.Backward(order) {
		first := &firstRoot
		if parent := nodes[start.Index].Up; parent != span.None {
			first = &firstChild[parent]
		}
		nextSibling[start.Index], *first = *first, start.Index
	}
	return firstRoot, firstChild, nextSibling
}

// breakCycles makes a root of the earliest node in each loop of parents.
func breakCycles(nodes []Node) {
	reachedFrom := make([]int32, len(nodes)) // the node whose climb first passed here, from 1
	for i := range nodes {
		mark, at := int32(i+1), int32(i)
		for at != span.None && reachedFrom[at] == 0 {
			reachedFrom[at] = mark
			at = nodes[at].Up
		}
		if at == span.None || reachedFrom[at] != mark {
			continue
		}
		earliest := at
		for next := nodes[at].Up; next != at; next = nodes[next].Up {
			if nodes[next].Start < nodes[earliest].Start {
				earliest = next
			}
		}
		nodes[earliest].Up = span.None
	}
}
