package repair

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// endAtReply ends a model call where its reply ended, for producers that keep
// the span open through the tools or the sleep that follow.
func endAtReply(nodes []tree.Node) {
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == work.ToolCall && tree.Within(nodes, n) != span.None && nodes[tree.Within(nodes, n)].Has(span.HoldsTools) {
			endBy(&nodes[tree.Within(nodes, n)], n.Start)
		}
		if n.Kind != work.ModelCall || n.Has(span.Measured) || !n.Has(span.Failed|span.EndsWithRequest) {
			continue
		}
		request := lastRequest(nodes, int32(i))
		switch {
		case request != nil && n.Has(span.Failed) && request.Has(span.Failed):
			endBy(n, request.End)
			n.EditDetail().Error = cmp.Or(n.Facts().Error, request.Facts().Error)
		case !n.Has(span.EndsWithRequest):
		// An HTTP span that ends before the first token ended at the headers.
		case request != nil && request.End >= n.Start+n.Facts().Until(work.FirstToken).N():
			endBy(n, request.End)
		default:
			endAtSiblingTool(nodes, n)
		}
	}
}

func endBy(n *tree.Node, at int64) {
	if at > n.Start {
		n.End = min(n.End, at)
	}
}

func lastRequest(nodes []tree.Node, parent int32) (last *tree.Node) {
	for child := range tree.Children(nodes, parent) {
		if nodes[child].Has(span.ForeignHTTP) {
			last = &nodes[child]
		}
	}
	return last
}

func endAtSiblingTool(nodes []tree.Node, n *tree.Node) {
	for next := int(n.Last) + 1; next < len(nodes); next = int(nodes[next].Last) + 1 {
		sibling := &nodes[next]
		if sibling.Up != n.Up || sibling.Start >= n.End || sibling.Kind == work.ModelCall {
			return
		}
		if sibling.Kind == work.ToolCall && sibling.Trace == n.Trace {
			endBy(n, sibling.Start)
			return
		}
	}
}
