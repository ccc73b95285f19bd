package repair

import (
	"cmp"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// The share of one library's span that the other's fills, where both describe one
// call. Equal counts of tokens are evidence enough to allow for a slow framework.
const (
	twinShare           = 0.9
	twinShareWithTokens = 0.5
)

// adoptTwins finds the calls that two libraries describe side by side, as when a
// framework and the SDK beneath it are both instrumented and share no context. It
// moves the shorter span under the longer, where [resolveNested] makes them one.
func adoptTwins(nodes []span.Node) []span.Node {
	if mayHaveTwins(nodes, names.ModelCall) {
		outermost := pick(nodes, func(n *span.Node) bool { return n.Kind == names.ModelCall && !inRequest(nodes, n) })
		nodes = adoption{guests: outermost, hosts: innermostRequests(nodes), fits: areTwinModels}.apply(nodes)
	}
	if mayHaveTwins(nodes, names.ToolCall) {
		tools := pick(nodes, func(n *span.Node) bool { return n.Kind == names.ToolCall && !n.Has(span.Inferred) })
		nodes = adoption{guests: tools, hosts: tools, fits: areTwinTools}.apply(nodes)
	}
	return nodes
}

// mayHaveTwins saves the search in a run whose calls of a kind all come from one library.
func mayHaveTwins(nodes []span.Node, kind names.Kind) bool {
	var first *span.Node
	for i := range nodes {
		n := &nodes[i]
		if n.Kind != kind || n.Has(span.Inferred) {
			continue
		}
		first = cmp.Or(first, n)
		if n.Source != first.Source || kind == names.ModelCall && !n.Has(span.Measured) && n.Name != first.Name {
			return true
		}
	}
	return false
}

// areTwinModels asks for evidence of two libraries, since a real fan-out of equal
// calls also has spans with the same model, tokens and times.
func areTwinModels(outer, inner, taken *span.Node) bool {
	a, b := outer.Facts(), inner.Facts()
	if taken != nil || outer.Kind != names.ModelCall || !encloses(outer, inner) || !sameModel(a.Model, b.Model) ||
		outer.Has(span.Measured) && inner.Has(span.Measured) || outer.Has(span.Embeds) != inner.Has(span.Embeds) {
		return false
	}
	// The input is not compared, since libraries differ on whether the cache is in it.
	counted := a.OutputTokens.Known() && b.OutputTokens.Known()
	if counted && a.OutputTokens != b.OutputTokens {
		return false
	}
	sameTokens := counted && a.InputTokens == b.InputTokens
	switch {
	case outer.Source == inner.Source:
		// Spans that were converted from another format may all have one scope.
		return sameTokens && outer.Trace == inner.Trace && outer.Name != inner.Name && outer.Up != inner.Up &&
			fills(outer, inner, twinShare)
	case sameTokens:
		return fills(outer, inner, twinShareWithTokens)
	}
	return (counted || outer.Trace == inner.Trace) && fills(outer, inner, twinShare)
}

func areTwinTools(outer, inner, taken *span.Node) bool {
	return taken == nil && outer.Source != inner.Source && outer.Trace == inner.Trace &&
		sameTool(outer.Name, inner.Name) && encloses(outer, inner) && fills(outer, inner, twinShare)
}

// encloses decides which of two spans is the outer, so that neither adopts the other in turn.
func encloses(outer, inner *span.Node) bool {
	return cmp.Or(cmp.Compare(outer.Length(), inner.Length()), cmp.Compare(outer.ID, inner.ID)) > 0
}

// sameModel allows for a provider's prefix and a version's suffix, as in
// "openai/gpt-5" and "gpt-5-2026-01-01". A model that is not known matches any.
func sameModel(a, b string) bool {
	a, b = a[strings.LastIndex(a, "/")+1:], b[strings.LastIndex(b, "/")+1:]
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// sameTool allows for the server's name that an agent puts before an MCP tool's,
// as in "mcp__github__search" and "search".
func sameTool(agents, servers string) bool {
	prefix, ok := strings.CutSuffix(agents, servers)
	return ok && (prefix == "" || servers != "" && strings.ContainsAny(prefix[len(prefix)-1:], "_-.:/ "))
}
