package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// maxAdopters bounds the search to the model spans that started last.
const maxAdopters = 256

// adoptProxied moves each request that the proxy saw under the agent's own span
// of the same model call. An agent that sends no trace context leaves only the
// times to match them by.
func adoptProxied(nodes []span.Node) []span.Node {
	var orphans, models []int32
	for i, n := range nodes {
		if n.Has(span.Proxied) && (n.Within == span.None || !nodes[n.Within].Kind.IsRequest()) {
			orphans = append(orphans, int32(i))
		}
	}
	if len(orphans) == 0 {
		return nodes
	}
	wraps := make([]bool, len(nodes))
	for i, n := range slices.Backward(nodes) {
		if n.Kind.IsRequest() && n.Within != span.None {
			wraps[n.Within] = true
		}
		if n.Kind.IsRequest() && !n.Has(span.Proxied) && !wraps[i] {
			models = append(models, int32(i))
		}
	}
	earlier := func(a, b int32) int { return cmp.Or(cmp.Compare(nodes[a].Start, nodes[b].Start), cmp.Compare(a, b)) }
	slices.SortFunc(orphans, earlier)
	slices.SortFunc(models, earlier)

	// A model span takes a second request only as a retry of one that failed.
	taken := map[int32]*span.Node{}
	started := 0
	for _, orphan := range orphans {
		request := &nodes[orphan]
		for started < len(models) && nodes[models[started]].Start <= request.Start+int64(time.Millisecond) {
			started++
		}
		best, bestSlack := int32(span.None), int64(0)
		for _, m := range models[max(0, started-maxAdopters):started] {
			if last := taken[m]; last != nil && (!last.Has(span.Failed) || last.End > request.Start) {
				continue
			}
			if slack, ok := fit(&nodes[m], request); ok && (best == span.None || slack < bestSlack) {
				best, bestSlack = m, slack
			}
		}
		if best != span.None {
			request.Up, taken[best] = best, request
		}
	}
	return span.Rearrange(nodes, func(*span.Node) bool { return false })
}

// fit says whether model can be the agent's view of request, and how loosely.
// The agent may end its span a little before the proxy sees the body end.
func fit(model, request *span.Node) (slack int64, ok bool) {
	length := request.End - request.Start
	covered := min(model.End, request.End) - request.Start
	// A short plain request beside a model call is another call, such as a token count.
	unlike := request.Kind != model.Kind && request.Kind != names.ModelCall && 2*length < model.End-model.Start
	slack = request.Start - model.Start + max(model.End-request.End, request.End-model.End)
	return slack, 2*covered >= length && !unlike
}
