package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// adoptProxied moves each request that the proxy saw under the agent's own span
// of the same model call. An agent that sends no trace context leaves only the
// times to match them by.
func adoptProxied(nodes []tree.Node) []tree.Node {
	if !slices.ContainsFunc(nodes, func(n tree.Node) bool { return n.Has(span.Proxied) }) {
		return nodes
	}
	nodes = unmatchedProxied(nodes, isAgentsView).apply(nodes)
	// An agent may stamp its span only once the request has gone, or by a clock that is ahead.
	// These come second, so that a side call cannot take the span of a request just after it.
	late := unmatchedProxied(nodes, isAgentsLateView)
	late.lateShare = 0.5
	return late.apply(nodes)
}

// unmatchedProxied sets up the pairing of those requests and agent's spans that have no partner yet.
func unmatchedProxied(nodes []tree.Node, fits func(own, request, taken *tree.Node) bool) adoption {
	own := slices.DeleteFunc(innermostRequests(nodes), func(i int32) bool { return nodes[i].Has(span.Proxied) })
	// Trace context may have put a request under an outer span of its call, beside the inner one.
	outer := map[int32]bool{}
	for _, i := range own {
		outer[tree.Within(nodes, &nodes[i])] = true
	}
	proxied := tree.Pick(nodes, func(n *tree.Node) bool {
		return n.Has(span.Proxied) && n.Kind.IsRequest() && (!inRequest(nodes, n) || outer[tree.Within(nodes, n)])
	})
	return adoption{guests: proxied, hosts: own, fits: fits}
}

// isAgentsView reports whether own can be the agent's span of a proxied request.
func isAgentsView(own, request, taken *tree.Node) bool {
	// A model span takes a second request only as a retry of one that failed.
	if taken != nil && (!taken.Has(span.Failed) || taken.End > request.Start) {
		return false
	}
	// A short plain request beside a model call is another call, such as a token count.
	if request.Kind != own.Kind && request.Kind != work.ModelCall && 2*request.Length() < own.Length() {
		return false
	}
	// The agent may end its span a little before the proxy sees the body end.
	covered := min(own.End, request.End) - request.Start
	return 2*covered >= int64(request.Length())
}

// isAgentsLateView is [isAgentsView] for a span that starts after the request. That is
// weaker evidence, so the model must agree too.
func isAgentsLateView(own, request, taken *tree.Node) bool {
	covered := min(own.End, request.End) - max(own.Start, request.Start)
	return taken == nil && own.Kind == request.Kind && sameModel(own.Facts().Model, request.Facts().Model) &&
		2*covered >= int64(request.Length())
}
