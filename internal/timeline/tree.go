package timeline

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/names"
)

// None is the index of a node that is not there.
const None = -1

// Node is a span in its place in the tree. Its End, Stage and Kind are what
// the span comes to once the spans around it are taken into account.
type Node struct {
	*Span
	End    int64
	Up     int32 // the parent
	Last   int32 // the subtree is the nodes from this one to Last
	Within int32 // the nearest call above
	Turn   int32
	call   int32 // its place among the calls, if it is one
	Stage  names.Stage
	Kind   names.Kind
}

// Closes returns when the span itself ended, which is never before its start.
func (s *Span) Closes() int64 { return max(s.Start, s.End) }

// amend gives the node a span of its own to change. Only the Size stays shared.
func (n *Node) amend(change func(*Span, *Detail)) {
	span, detail := *n.Span, *n.Facts()
	span.Detail, detail.Phases, detail.Labels = &detail, new(*detail.Phases), new(*detail.Labels)
	change(&span, &detail)
	n.Span = &span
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

// breakCycles makes a root of the earliest span in each loop of parents. It
// writes its marks in reachedFrom, which must be all zeros.
func breakCycles(spans []*Span, parents, reachedFrom []int32) {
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

// arrange lays the tree out in preorder, so that each subtree is a range. It uses
// parents up, and no recursion: a chain of parents can be as long as the run.
func arrange(spans []*Span, parents []int32, order []moment) []Node {
	firstChild := make([]int32, len(spans))
	breakCycles(spans, parents, firstChild)
	for i, s := range spans {
		order, firstChild[i] = append(order, moment{at: s.Start, node: int32(i)}), None
	}
	sortMany(order, func(a, b moment) int {
		return cmp.Or(cmp.Compare(spans[a.node].End, spans[b.node].End), cmp.Compare(a.node, b.node))
	})
	firstRoot, nextSibling := int32(None), parents
	for _, m := range slices.Backward(order) {
		first := &firstRoot
		if parent := parents[m.node]; parent != None {
			first = &firstChild[parent]
		}
		nextSibling[m.node], *first = *first, m.node
	}

	nodes := make([]Node, 0, len(spans))
	var resume []int32 // the next sibling of each node above
	for next, up := firstRoot, int32(None); next != None; {
		s, at := spans[next], int32(len(nodes))
		nodes = append(nodes, Node{Span: s, End: s.Closes(), Up: up, Stage: s.Stage, Kind: s.Kind})
		resume, next, up = append(resume, nextSibling[next]), firstChild[next], at
		for next == None && up != None {
			nodes[up].Last = at
			resume, next, up = resume[:len(resume)-1], resume[len(resume)-1], nodes[up].Up
		}
	}
	findEnclosingCalls(nodes)
	return nodes
}

func findEnclosingCalls(nodes []Node) {
	for i := range nodes {
		nodes[i].Within = enclosingCall(nodes, i)
	}
}

// enclosingCall needs Within to be right for the node's parent.
func enclosingCall(nodes []Node, i int) int32 {
	up := nodes[i].Up
	if up == None || nodes[up].Kind != names.NoCall {
		return up
	}
	return nodes[up].Within
}
