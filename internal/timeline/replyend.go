package timeline

import (
	"cmp"
	"iter"

	"github.com/stagebar/stagebar/internal/names"
)

// endAtReply ends a model call where its reply ended, for producers that keep
// the span open through the tools or the sleep that follow.
func endAtReply(nodes []Node) {
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == names.ToolCall && n.Within != None && nodes[n.Within].Has(HoldsTools) {
			nodes[n.Within].endBy(n.Start)
		}
		if n.Kind != names.ModelCall || n.Has(Measured) || !n.Has(Failed|EndsWithRequest) {
			continue
		}
		request := lastRequest(nodes, int32(i))
		switch {
		case request != nil && n.Has(Failed) && request.Has(Failed):
			n.endBy(request.End)
			n.amend(func(_ *Span, d *Detail) { d.Error = cmp.Or(d.Error, request.Facts().Error) })
		case !n.Has(EndsWithRequest):
		// An HTTP span that ends before the first token ended at the headers.
		case request != nil && request.End >= n.Start+n.Facts().Until(names.FirstToken).N():
			n.endBy(request.End)
		default:
			endAtSiblingTool(nodes, n)
		}
	}
}

func (n *Node) endBy(at int64) {
	if at > n.Start {
		n.End = min(n.End, at)
	}
}

func lastRequest(nodes []Node, parent int32) (last *Node) {
	for child := range Children(nodes, parent) {
		if nodes[child].Has(ForeignHTTP) {
			last = &nodes[child]
		}
	}
	return last
}

func endAtSiblingTool(nodes []Node, n *Node) {
	for next := int(n.Last) + 1; next < len(nodes); next = int(nodes[next].Last) + 1 {
		sibling := &nodes[next]
		if sibling.Up != n.Up || sibling.Start >= n.End || sibling.Kind == names.ModelCall {
			return
		}
		if sibling.Kind == names.ToolCall && sibling.Trace == n.Trace {
			n.endBy(sibling.Start)
			return
		}
	}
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
