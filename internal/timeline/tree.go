package timeline

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/stagebar/stagebar/internal/conv"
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
	Stage  conv.Stage
	Kind   conv.Kind
}

// Closes returns when the span itself ended, which is never before its start.
func (s *Span) Closes() int64 { return max(s.Start, s.End) }

// amend gives the node a span of its own to change.
func (n *Node) amend(change func(*Span, *Detail)) {
	span, detail := *n.Span, *n.Facts()
	span.Detail, detail.Phases, detail.Labels = &detail, new(*detail.Phases), new(*detail.Labels)
	change(&span, &detail)
	n.Span = &span
}

// lead is the first half of a trace's id, as a number that sorts as the id does.
func (id *TraceID) lead() int64 { return int64(binary.BigEndian.Uint64(id[:]) ^ 1<<63) }

func compareIDs(a *Span, trace TraceID, id uint64) int {
	if a.Trace != trace {
		return bytes.Compare(a.Trace[:], trace[:])
	}
	return cmp.Compare(a.ID, id)
}

// Distinct returns one copy of each span, ordered by id.
func Distinct(spans []*Span) []*Span { return distinct(spans, nil) }

func distinct(spans []*Span, order []moment) []*Span {
	for i, s := range spans {
		order = append(order, moment{at: s.Trace.lead(), node: int32(i)})
	}
	sortMoments(order, func(x, y moment) int {
		a, b := spans[x.node], spans[y.node]
		if c := compareIDs(a, b.Trace, b.ID); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.Flags&Unfinished, b.Flags&Unfinished),
			cmp.Compare(b.End, a.End), cmp.Compare(b.Start, a.Start), cmp.Compare(a.Name, b.Name))
	})
	sorted := make([]*Span, len(spans))
	for i, m := range order {
		sorted[i] = spans[m.node]
	}
	return slices.CompactFunc(sorted, func(a, b *Span) bool {
		return a.ID != 0 && a.ID == b.ID && a.Trace == b.Trace
	})
}

// Find returns the place of a span in the result of [Distinct].
func Find(spans []*Span, trace TraceID, id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(spans, id, func(s *Span, id uint64) int { return compareIDs(s, trace, id) })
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
	reachedFrom := make([]int32, len(spans))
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

// arrange lays the tree out in preorder, so that each subtree is a range. It
// uses no recursion: a chain of parents can be as long as the run.
func arrange(spans []*Span, parents []int32, order []moment) []Node {
	breakCycles(spans, parents)
	for i, s := range spans {
		order = append(order, moment{at: s.Start, node: int32(i)})
	}
	sortMoments(order, func(a, b moment) int {
		return cmp.Or(cmp.Compare(spans[a.node].End, spans[b.node].End), cmp.Compare(a.node, b.node))
	})
	// These two are indexed by span+1, and slot 0 stands for the roots' parent.
	firstChild, nextSibling := make([]int32, len(spans)+1), make([]int32, len(spans)+1)
	for _, m := range slices.Backward(order) {
		nextSibling[m.node+1] = firstChild[parents[m.node]+1]
		firstChild[parents[m.node]+1] = m.node + 1
	}

	nodes := make([]Node, 0, len(spans))
	for slot, up := firstChild[0], int32(None); slot != 0; {
		s, at := spans[slot-1], int32(len(nodes))
		nodes = append(nodes, Node{Span: s, End: s.Closes(), Up: up, Last: at, Stage: s.Stage, Kind: s.Kind})
		if firstChild[slot] != 0 {
			slot, up = firstChild[slot], at
			continue
		}
		for nextSibling[slot] == 0 && up != None {
			nodes[up].Last = at
			slot, up = parents[slot-1]+1, nodes[up].Up
		}
		slot = nextSibling[slot]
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
	if up == None || nodes[up].Kind != conv.NoCall {
		return up
	}
	return nodes[up].Within
}
