package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// reparentProxied moves each request that the proxy saw under the agent's own span
// of the same model call. An agent that sends no trace context leaves only the
// times to match them by.
//
//	the agent   |--------model--------|
//	the proxy     |-----request-----|
//
// It needs every span's end, and changes only parents. It leaves no proxied model call
// unmatched that lies inside an agent's model span with no request of its own.
func reparentProxied(nodes []tree.Node) []tree.Node {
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
func unmatchedProxied(nodes []tree.Node, fits func(own, request, previous *tree.Node) bool) reparenting {
	own := slices.DeleteFunc(innermostRequests(nodes), func(i int32) bool { return nodes[i].Has(span.Proxied) })
	// An agent may have an outer and an inner span of one call. If its trace context put the
	// request under the outer one, the request has still to be matched with the inner.
	outer := map[int32]bool{}
	for _, i := range own {
		outer[tree.Within(nodes, &nodes[i])] = true
	}
	proxied := tree.Pick(nodes, func(n *tree.Node) bool {
		return n.Has(span.Proxied) && n.Kind.IsRequest() && (!inRequest(nodes, n) || outer[tree.Within(nodes, n)])
	})
	return reparenting{children: proxied, parents: own, fits: fits}
}

// isAgentsView reports whether own can be the agent's span of a proxied request.
func isAgentsView(own, request, previous *tree.Node) bool {
	// A model span takes a second request only as a retry of one that failed.
	if previous != nil && (!previous.Has(span.Failed) || previous.End > request.Start) {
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
//
//	the agent        |------model------|
//	the proxy   |------request------|
func isAgentsLateView(own, request, previous *tree.Node) bool {
	covered := min(own.End, request.End) - max(own.Start, request.Start)
	return previous == nil && own.Kind == request.Kind && sameModel(own.Facts().Model, request.Facts().Model) &&
		2*covered >= int64(request.Length())
}
