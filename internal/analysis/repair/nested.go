package repair

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// mergeNested leaves one node for each call, however many nested spans describe it. The
// others hand over what they know, and are demoted. The span that is kept is marked *.
//
//	otelocc       |----------|*      framework     |----------|
//	  the proxy    |--------|          SDK          |--------|*
//
//	the agent's tool   |----------|*
//	  the MCP server     |------|
//
// It needs the spans of one call inside one another. It leaves no request within another
// library's model span, and each plain request within a tool in that tool's stage.
func mergeNested(nodes []tree.Node) []tree.Node {
	collectUsage(nodes)
	mergeIntoOuter(nodes)
	mergeIntoInner(nodes)
	for i := range nodes {
		n := &nodes[i]
		outer := tree.CallAbove(nodes, n)
		if outer == nil {
			continue
		}
		if n.Kind == work.HTTPCall && outer.Kind != work.ModelCall { // A tool's fetch is no time on the wire.
			n.Stage = outer.Stage
		}
		if n.Has(span.FailsParent) && n.Has(span.Failed) {
			outer.Flags |= span.Failed
		}
	}
	return nodes
}

// collectUsage gives a model span the tokens that its producer puts on a span below it.
// Codex has them on the one that handles the reply's last event, so the reply ends there too.
func collectUsage(nodes []tree.Node) {
	for i := range nodes {
		n := &nodes[i]
		if !n.Has(span.TellsUsage) {
			continue
		}
		if model := tree.CallAbove(nodes, n); model != nil && model.Kind == work.ModelCall {
			inheritAll(model, n)
			endBy(model, n.End)
		}
	}
}

// mergeIntoOuter merges a span into the call above it, where that is nearer to what the agent waited for.
func mergeIntoOuter(nodes []tree.Node) {
	runsAgent := toolsWithModelCalls(nodes)
	for i := range nodes {
		inner := &nodes[i]
		within := tree.Within(nodes, inner)
		if inner.Kind == work.NoCall || within == tree.None {
			continue
		}
		outer := &nodes[within]
		// A sub-agent may well call the tool that runs it. That call is much the shorter.
		recursive := runsAgent[within] && !fills(outer, inner, duplicateShare)
		if repeatsRequest(outer, inner) || repeatsTool(outer, inner) && !recursive {
			inheritAll(outer, inner)
			inner.Demote()
		}
	}
}

// repeatsRequest holds where otelocc timed a request, and the proxy or the server
// describes it again further along.
func repeatsRequest(outer, inner *tree.Node) bool {
	if !outer.Has(span.Measured) || !outer.Kind.IsRequest() || !inner.Kind.IsRequest() {
		return false
	}
	byServer := inner.Kind == work.ModelCall && outer.Kind == work.ModelCall
	return inner.Has(span.Proxied) || byServer
}

// repeatsTool holds where an agent, an MCP client and its server each describe one tool call.
func repeatsTool(outer, inner *tree.Node) bool {
	bothOurs := outer.Has(span.Measured) && inner.Has(span.Measured) // otelocc times each call once.
	return outer.Kind == work.ToolCall && isTimedTool(inner) && !bothOurs && sameTool(outer.Name, inner.Name)
}

// toolsWithModelCalls returns the calls with a model call directly within them. A tool
// among those runs a sub-agent.
func toolsWithModelCalls(nodes []tree.Node) map[int32]bool {
	tools := map[int32]bool{}
	for i := range nodes {
		if nodes[i].Kind == work.ModelCall {
			tools[tree.Within(nodes, &nodes[i])] = true
		}
	}
	delete(tools, tree.None)
	return tools
}

// mergeIntoInner makes the innermost spans of a model call the calls: they are
// closest to the request, and there is one for each attempt.
//
//	wrapper      |--------------------------|
//	  requests    |-failed-|    |---final---|
func mergeIntoInner(nodes []tree.Node) {
	inside := map[int32][]int32{} // the requests directly within each wrapper
	for i := range slices.Backward(nodes) {
		n, request := &nodes[i], int32(i)
		if !n.Kind.IsRequest() {
			continue
		}
		if requests := inside[int32(i)]; len(requests) > 0 {
			request = unwrap(nodes, n, requests)
			delete(inside, int32(i))
		}
		if outer := tree.Within(nodes, n); outer != tree.None && isWrapper(&nodes[outer]) {
			inside[outer] = append(inside[outer], request)
		}
	}
}

// isWrapper reports whether a node is another library's model span, which may hold the real request.
func isWrapper(n *tree.Node) bool { return n.Kind == work.ModelCall && !n.Has(span.Measured) }

// unwrap hands what wrapper knows to its requests, and demotes it. It returns the request
// that gave the reply, which stands for them all in any wrapper further up.
func unwrap(nodes []tree.Node, wrapper *tree.Node, requests []int32) (final int32) {
	slices.SortFunc(requests, func(a, b int32) int {
		return cmp.Or(cmp.Compare(nodes[a].End, nodes[b].End), cmp.Compare(a, b))
	})
	isModel := func(i int32) bool { return nodes[i].Kind == work.ModelCall }
	if !slices.ContainsFunc(requests, isModel) {
		// The format was not one that we read. Requests to other servers, such as for
		// a credential, stay plain.
		server := nodes[requests[len(requests)-1]].Facts().Server
		for _, i := range requests {
			if nodes[i].Facts().Server == server {
				nodes[i].Kind = work.ModelCall
			}
		}
	}
	requests = slices.DeleteFunc(requests, func(i int32) bool { return !isModel(i) })

	// The wrapper's figures go to the last request that succeeded. Where several did,
	// they are a total, and belong to none.
	final, succeeded := requests[len(requests)-1], 0
	for _, i := range requests {
		if !nodes[i].Has(span.Failed) {
			final = i
			succeeded++
		}
	}
	counted := slices.ContainsFunc(requests, func(i int32) bool { return nodes[i].Facts().InputTokens.Known() })
	for _, i := range requests {
		inheritNames(&nodes[i], wrapper)
	}
	// But if no request has tokens, the last takes the total, so that the run's sum holds.
	if succeeded < 2 || !counted {
		inheritAll(&nodes[final], wrapper)
	}
	wrapper.Demote()
	return final
}

// inheritNames fills in what call does not know of its name and model, from another span of the same call.
func inheritNames(call, from *tree.Node) {
	call.Name = cmp.Or(call.Name, from.Name)
	if call.Facts().Model == "" {
		call.EditDetail().Model = from.Facts().Model
	}
	if from.Kind == work.ModelCall {
		call.Kind = work.ModelCall
	}
}

// purposes are the flags that say what a call is for, which only one of its spans may know.
const purposes = span.Compaction | span.Aside | span.Notified | span.SubAgent | span.Polls | span.Launches |
	span.ReadOnly

// inheritAll fills in the figures too.
func inheritAll(call, from *tree.Node) {
	inheritNames(call, from)
	own, other := call.EditDetail(), from.Facts()
	if !own.OutputTokens.Known() {
		call.Flags |= from.Flags & span.OmitsReasoning
	}
	own.Usage = own.Or(other.Usage)
	own.Cost, own.Effort = own.Cost.Or(other.Cost), cmp.Or(own.Effort, other.Effort)
	own.ToolsAsked = own.ToolsAsked.Or(other.ToolsAsked)
	own.ResultsNotNeeded = own.ResultsNotNeeded.Or(other.ResultsNotNeeded)
	own.ServerTime = own.ServerTime.Or(other.ServerTime)
	own.Prompt = cmp.Or(own.Prompt, other.Prompt)
	call.Flags |= from.Flags & purposes
	own.Agent, own.Conversation = cmp.Or(own.Agent, other.Agent), cmp.Or(own.Conversation, other.Conversation)
	own.SubAgentType, own.Command = cmp.Or(own.SubAgentType, other.SubAgentType), cmp.Or(own.Command, other.Command)
	if from.Has(span.Interrupted) && call.Has(span.Failed) {
		call.Flags = call.Flags&^span.Failed | span.Interrupted
	}

	// What otelocc timed has all the phases that the call had.
	if call.Has(span.Measured) || own.Phases[work.FirstToken].Known() || !other.Phases[work.FirstToken].Known() {
		return
	}
	// The other span counts its first token from its own start.
	if token := from.Start + other.Until(work.FirstToken).N() - call.Start; token >= 0 && token <= int64(call.Length()) {
		own.Phases[work.FirstToken] = maybe.Of(token)
	}
}
