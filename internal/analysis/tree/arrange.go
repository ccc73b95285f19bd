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

// Rearrange lays the nodes out again, in place, after some were appended or given another
// Up or Start. Earlier indexes and pointers into the slice then mean nothing.
func Rearrange(nodes []Node) []Node {
	breakCycles(nodes)
	place := numberInPreorder(nodes)
	for i := range nodes {
		n := &nodes[i]
		if n.Up != None {
			n.Up = place[n.Up]
		}
		n.above = n.Up
	}
	for i := range nodes {
		for to := place[i]; to != int32(i); to = place[i] { // Each swap puts one node in its place.
			nodes[i], nodes[to], place[i], place[to] = nodes[to], nodes[i], place[to], to
		}
	}
	return nodes
}

// numberInPreorder returns each node's new index, and sets its Last in the same terms.
// It does not recurse, since a chain of parents can be as long as the run.
func numberInPreorder(nodes []Node) (place []int32) {
	next, firstChild, nextSibling := linkSiblings(nodes)
	place = make([]int32, len(nodes))
	for at := int32(0); next != None; at++ {
		place[next] = at
		done := next
		// At a leaf, climb out of each subtree that ends with it.
		for next = firstChild[done]; next == None && done != None; done = nodes[done].Up {
			nodes[done].Last, next = at, nextSibling[done]
		}
	}
	return place
}

// linkSiblings makes a linked list of the roots, and one of each node's children, by start.
func linkSiblings(nodes []Node) (firstRoot int32, firstChild, nextSibling []int32) {
	order := sortedStarts(nodes, func(a, b int32) int {
		return cmp.Or(cmp.Compare(nodes[a].Recorded.End, nodes[b].Recorded.End), cmp.Compare(a, b))
	})
	firstRoot = None
	firstChild, nextSibling = slices.Repeat([]int32{None}, len(nodes)), make([]int32, len(nodes))
	for _, start := range slices.Backward(order) {
		first := &firstRoot
		if parent := nodes[start.Index].Up; parent != None {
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
		for at != None && reachedFrom[at] == 0 {
			reachedFrom[at] = mark
			at = nodes[at].Up
		}
		if at == None || reachedFrom[at] != mark {
			continue
		}
		earliest := at
		for next := nodes[at].Up; next != at; next = nodes[next].Up {
			if nodes[next].Start < nodes[earliest].Start {
				earliest = next
			}
		}
		nodes[earliest].Up = None
	}
}
