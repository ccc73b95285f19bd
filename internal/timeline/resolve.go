package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// sameStart is how far apart two libraries may start their spans of one tool call.
const sameStart = int64(2 * time.Millisecond)

// resolveCalls leaves one node for each call, however many spans describe it,
// and gives the time of a tool's plain HTTP calls to that tool.
func resolveCalls(nodes []span.Node) {
	absorbRepeats(nodes)
	unwrapModels(nodes)
	span.FindEnclosingCalls(nodes)
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == names.HTTPCall && n.Within != span.None && nodes[n.Within].Kind != names.ModelCall {
			n.Stage = nodes[n.Within].Stage
		}
		if n.Has(span.FailsParent) && n.Has(span.Failed) && n.Within != span.None {
			nodes[n.Within].Amend(func(call *span.Span, _ *span.Detail) { call.Flags |= span.Failed })
		}
	}
}

// absorbRepeats folds a span into the call above it where that call is the
// better witness: otelocc's span of a request beats the proxy's and the server's.
func absorbRepeats(nodes []span.Node) {
	for i := range nodes {
		inner := &nodes[i]
		inner.Within = span.EnclosingCall(nodes, i)
		if inner.Kind == names.NoCall || inner.Within == span.None {
			continue
		}
		outer := &nodes[inner.Within]
		sameRequest := outer.Has(span.Measured) && outer.Kind.IsRequest() &&
			(inner.Has(span.Proxied) || inner.Kind == names.ModelCall && outer.Kind == names.ModelCall)
		sameTool := inner.Kind == names.ToolCall && outer.Kind == names.ToolCall && inner.Up == inner.Within &&
			inner.Name == outer.Name && (!inner.Has(span.Measured) || !outer.Has(span.Measured)) &&
			inner.Start-outer.Start <= max(int64(inner.Length())/10, sameStart)
		if sameRequest || sameTool {
			inherit(outer, inner, true)
			inner.Kind, inner.Stage = names.NoCall, names.NoStage
		}
	}
}

// unwrapModels makes the innermost spans of a model call the calls: they are
// closest to the request, and there is one for each attempt.
func unwrapModels(nodes []span.Node) {
	inside := map[int32][]int32{}
	for i := range slices.Backward(nodes) {
		n := &nodes[i]
		requests := inside[int32(i)]
		delete(inside, int32(i))
		if len(requests) > 0 {
			requests = unwrap(nodes, n, requests)
		} else if n.Kind.IsRequest() {
			requests = []int32{int32(i)}
		}
		if len(requests) > 0 && n.Within != span.None && nodes[n.Within].Kind == names.ModelCall && !nodes[n.Within].Has(span.Measured) {
			inside[n.Within] = append(inside[n.Within], requests...)
		}
	}
}

// unwrap hands what wrapper knows to its requests, and returns the one that
// speaks for them to any wrapper further up.
func unwrap(nodes []span.Node, wrapper *span.Node, requests []int32) []int32 {
	slices.SortFunc(requests, func(a, b int32) int {
		return cmp.Or(cmp.Compare(nodes[a].End, nodes[b].End), cmp.Compare(a, b))
	})
	isModel := func(i int32) bool { return nodes[i].Kind == names.ModelCall }
	if !slices.ContainsFunc(requests, isModel) {
		// Requests to other servers, such as for a credential, stay plain.
		server := nodes[requests[len(requests)-1]].Facts().Server
		for _, i := range requests {
			if nodes[i].Facts().Server == server {
				nodes[i].Kind = names.ModelCall
			}
		}
	}
	requests = slices.DeleteFunc(requests, func(i int32) bool { return !isModel(i) })
	speaker := requests[len(requests)-1]
	for _, i := range requests {
		if facts := nodes[i].Facts(); facts.InputTokens.Known() || facts.OutputTokens.Known() {
			speaker = i
		}
	}
	for _, i := range requests {
		inherit(&nodes[i], wrapper, i == speaker)
	}
	wrapper.Kind, wrapper.Stage = names.NoCall, names.NoStage
	return []int32{speaker}
}

// inherit fills in what call does not know from another span of the same call.
func inherit(call, from *span.Node, withTokens bool) {
	other := from.Facts()
	call.Amend(func(s *span.Span, detail *span.Detail) {
		s.Name = cmp.Or(s.Name, from.Name)
		detail.Model = cmp.Or(detail.Model, other.Model)
		if withTokens {
			detail.InputTokens = detail.InputTokens.Or(other.InputTokens)
			detail.OutputTokens = detail.OutputTokens.Or(other.OutputTokens)
		}
		// The other span counts its first token from its own start.
		token := from.Start + other.Until(names.FirstToken).N() - s.Start
		if withTokens && !s.Has(span.Measured) && !detail.Phases[names.FirstToken].Known() &&
			other.Phases[names.FirstToken].Known() && token >= 0 && token <= call.End-s.Start {
			detail.Phases[names.FirstToken] = maybe.Of(token)
		}
	})
	if from.Kind == names.ModelCall {
		call.Kind = names.ModelCall
	}
}
