package repair

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// resolveNested leaves one node for each call, however many nested spans describe
// it, and gives the time of a tool's plain HTTP requests to that tool.
func resolveNested(nodes []tree.Node) {
	collectUsage(nodes)
	absorbRepeats(nodes)
	unwrapModels(nodes)
	for i := range nodes {
		n := &nodes[i]
		if tree.Within(nodes, n) == span.None {
			continue
		}
		outer := &nodes[tree.Within(nodes, n)]
		if n.Kind == work.HTTPCall && outer.Kind != work.ModelCall {
			n.Stage = outer.Stage
		}
		if n.Has(span.FailsParent) && n.Has(span.Failed) {
			outer.Flags |= span.Failed
		}
	}
}

// collectUsage gives a model span the tokens that its producer puts on a span below
// it. Codex has them on the one that handles the reply's last event.
func collectUsage(nodes []tree.Node) {
	for i := range nodes {
		n := &nodes[i]
		if n.Has(span.TellsUsage) && tree.Within(nodes, n) != span.None && nodes[tree.Within(nodes, n)].Kind == work.ModelCall {
			inherit(&nodes[tree.Within(nodes, n)], n, true)
			endBy(&nodes[tree.Within(nodes, n)], n.End)
		}
	}
}

// absorbRepeats folds a span into the call above it, where that call is the better witness.
func absorbRepeats(nodes []tree.Node) {
	runsAgent := toolsWithModelCalls(nodes)
	for i := range nodes {
		inner := &nodes[i]
		if inner.Kind == work.NoCall || tree.Within(nodes, inner) == span.None {
			continue
		}
		outer := &nodes[tree.Within(nodes, inner)]
		if repeatsRequest(outer, inner) || repeatsTool(outer, inner) && (!runsAgent[tree.Within(nodes, inner)] || fills(outer, inner, twinShare)) {
			inherit(outer, inner, true)
			inner.Kind, inner.Stage = work.NoCall, work.NoStage
		}
	}
}

// repeatsRequest holds where otelocc timed a request, and the proxy or the server
// describes it again further along.
func repeatsRequest(outer, inner *tree.Node) bool {
	return outer.Has(span.Measured) && outer.Kind.IsRequest() && inner.Kind.IsRequest() &&
		(inner.Has(span.Proxied) || inner.Kind == work.ModelCall && outer.Kind == work.ModelCall)
}

// repeatsTool holds where an agent, an MCP client and its server each describe one tool call.
func repeatsTool(outer, inner *tree.Node) bool {
	return outer.Kind == work.ToolCall && inner.Kind == work.ToolCall && sameTool(outer.Name, inner.Name) &&
		(!outer.Has(span.Measured) || !inner.Has(span.Measured)) && !inner.Has(span.Inferred)
}

// toolsWithModelCalls returns the tools that run a sub-agent, which may well call the same tool again.
func toolsWithModelCalls(nodes []tree.Node) map[int32]bool {
	tools := map[int32]bool{}
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == work.ModelCall && tree.Within(nodes, n) != span.None {
			tools[tree.Within(nodes, n)] = true
		}
	}
	return tools
}

// unwrapModels makes the innermost spans of a model call the calls: they are
// closest to the request, and there is one for each attempt.
func unwrapModels(nodes []tree.Node) {
	inside := map[int32][]int32{} // the requests directly below each model span
	for i := range slices.Backward(nodes) {
		n := &nodes[i]
		requests := inside[int32(i)]
		delete(inside, int32(i))
		if len(requests) > 0 {
			requests = []int32{unwrap(nodes, n, requests)}
		} else if n.Kind.IsRequest() {
			requests = []int32{int32(i)}
		}
		if len(requests) > 0 && tree.Within(nodes, n) != span.None && isWrapper(&nodes[tree.Within(nodes, n)]) {
			inside[tree.Within(nodes, n)] = append(inside[tree.Within(nodes, n)], requests...)
		}
	}
}

func isWrapper(n *tree.Node) bool { return n.Kind == work.ModelCall && !n.Has(span.Measured) }

// unwrap hands what wrapper knows to its requests, and returns the one that
// speaks for them to any wrapper further up.
func unwrap(nodes []tree.Node, wrapper *tree.Node, requests []int32) (speaker int32) {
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
	speaker, succeeded := requests[len(requests)-1], 0
	for _, i := range requests {
		if !nodes[i].Has(span.Failed) {
			speaker = i
			succeeded++
		}
	}
	counted := slices.ContainsFunc(requests, func(i int32) bool { return nodes[i].Facts().InputTokens.Known() })
	for _, i := range requests {
		// If no request has tokens, the last takes the total, so that the run's sum holds.
		inherit(&nodes[i], wrapper, i == speaker && (succeeded < 2 || !counted))
	}
	wrapper.Kind, wrapper.Stage = work.NoCall, work.NoStage
	return speaker
}

// inherit fills in what call does not know from another span of the same call.
func inherit(call, from *tree.Node, withFigures bool) {
	other := from.Facts()
	if from.Kind == work.ModelCall {
		call.Kind = work.ModelCall
	}
	own := call.EditDetail()
	call.Name = cmp.Or(call.Name, from.Name)
	own.Model = cmp.Or(own.Model, other.Model)
	if !withFigures {
		return
	}
	if !own.OutputTokens.Known() {
		call.Flags |= from.Flags & span.OmitsReasoning
	}
	own.Usage = own.Or(other.Usage)
	own.ToolsAsked = own.ToolsAsked.Or(other.ToolsAsked)
	own.ServerTime = own.ServerTime.Or(other.ServerTime)
	own.Prompt = cmp.Or(own.Prompt, other.Prompt)

	// The other span counts its first token from its own start.
	token := from.Start + other.Until(work.FirstToken).N() - call.Start
	if !call.Has(span.Measured) && !own.Phases[work.FirstToken].Known() &&
		other.Phases[work.FirstToken].Known() && token >= 0 && token <= int64(call.Length()) {
		own.Phases[work.FirstToken] = maybe.Of(token)
	}
}
