package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// endAtReply ends a model call where its reply ended, for producers that keep the span
// open through the tools or the sleep that follow. The dialect's flags say which do.
//
//	HoldsTools         model    |-------x- - - - - -|
//	                     tool           |-----------|
//
//	EndsWithRequest    model    |-------x- - - - - -|
//	                     HTTP   |-------|
//	                   tool              |---------|
//
//	Failed             model    |---x- - - - -|          open through the backoff
//	                     HTTP   |---|                    failed too
//
// It needs one node for each call. It changes no time but End, and only to an earlier one.
// It leaves no call with HoldsTools in which a tool starts.
func endAtReply(nodes []tree.Node) []tree.Node {
	for i := range nodes {
		n := &nodes[i]
		switch {
		case n.Kind == work.ToolCall:
			if model := tree.CallAbove(nodes, n); model != nil && model.Has(span.HoldsTools) {
				endBy(model, n.Start)
			}
		case n.Kind == work.ModelCall && !n.Has(span.Measured) && n.Has(span.Failed|span.EndsWithRequest):
			endWithRequest(nodes, n, lastRequest(nodes, int32(i)))
		}
	}
	return nodes
}

// handOver is how long a model span may go on after the agent has begun the tool that it asked for.
const handOver = int64(60 * time.Millisecond)

// endAtHandOver is for agents that start a tool at the reply's last event, and only then close
// the model's span. Serial work would seem to have two calls in flight.
//
//	model   |----------x-|
//	tool               |-------|
//
// It needs one node for each call. What otelocc timed inside the agent is exact, and stays.
func endAtHandOver(nodes []tree.Node) []tree.Node {
	type loop struct {
		trace  span.TraceID
		within int32
	}
	isCodingAgents := func(n *tree.Node) bool { return n.Kind == work.ModelCall && n.Facts().Agent != "" }
	if !slices.ContainsFunc(nodes, func(n tree.Node) bool { return isCodingAgents(&n) }) {
		return nodes
	}
	asker := map[loop]*tree.Node{}
	for _, i := range tree.Pick(nodes, func(n *tree.Node) bool { return isCodingAgents(n) || isTimedTool(n) }) {
		n := &nodes[i]
		key := loop{within: tree.Within(nodes, n), trace: n.Trace}
		if n.Has(span.Proxied) && n.Up != tree.None { // It was moved into the agent's own trace.
			key.trace = nodes[n.Up].Trace
		}
		switch model := asker[key]; {
		case n.Has(span.Aside):
		case n.Kind == work.ModelCall:
			asker[key] = n
		case model != nil && model.End-n.Start <= handOver:
			endBy(model, n.Start)
		default: // A tool that began in mid-stream really ran beside the reply.
			delete(asker, key)
		}
	}
	return nodes
}

// endWithRequest ends a model call with its last HTTP span, which may be nil.
func endWithRequest(nodes []tree.Node, model, request *tree.Node) {
	switch {
	case request != nil && model.Has(span.Failed) && request.Has(span.Failed):
		endBy(model, request.End)
		detail := model.EditDetail()
		detail.Error = cmp.Or(detail.Error, request.Facts().Error)
	case !model.Has(span.EndsWithRequest):
	case request != nil && request.End >= model.Start+model.Facts().Until(work.FirstToken).N():
		endBy(model, request.End)
	default: // There is no HTTP span, or it ended at the headers, before the first token.
		endAtSiblingTool(nodes, model)
	}
}

// endBy makes a node end no later than at, unless that would leave nothing of it.
func endBy(n *tree.Node, at int64) {
	if at > n.Start {
		n.End = min(n.End, at)
	}
}

// lastRequest returns the last child that is another library's HTTP span, or nil.
func lastRequest(nodes []tree.Node, parent int32) (last *tree.Node) {
	for child := range tree.Children(nodes, parent) {
		if nodes[child].Has(span.ForeignHTTP) {
			last = &nodes[child]
		}
	}
	return last
}

// endAtSiblingTool ends a model call where the first tool beside it starts. A tool that
// comes after another model call may be that one's, and tells nothing.
func endAtSiblingTool(nodes []tree.Node, model *tree.Node) {
	for next := int(model.Last) + 1; next < len(nodes); next = int(nodes[next].Last) + 1 {
		sibling := &nodes[next]
		if sibling.Up != model.Up || sibling.Start >= model.End || sibling.Kind == work.ModelCall {
			return
		}
		if sibling.Kind == work.ToolCall && sibling.Trace == model.Trace {
			endBy(model, sibling.Start)
			return
		}
	}
}
