package repair

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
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
func adoptTwins(nodes []tree.Node) []tree.Node {
	if mayHaveTwins(nodes, work.ModelCall) {
		outermost := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind == work.ModelCall && !inRequest(nodes, n) })
		nodes = adoption{guests: outermost, hosts: innermostRequests(nodes), fits: twinModels(nodes).fit}.apply(nodes)
	}
	if mayHaveTwins(nodes, work.ToolCall) {
		tools := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind == work.ToolCall && !n.Has(span.Inferred) })
		nodes = adoption{guests: tools, hosts: tools, fits: areTwinTools}.apply(nodes)
	}
	return nodes
}

// mayHaveTwins saves the search in a run whose calls of a kind all come from one library.
func mayHaveTwins(nodes []tree.Node, kind work.Kind) bool {
	var first *tree.Node
	for i := range nodes {
		n := &nodes[i]
		if n.Kind != kind || n.Has(span.Inferred) {
			continue
		}
		first = cmp.Or(first, n)
		if n.Source != first.Source || kind == work.ModelCall && !n.Has(span.Measured) && n.Name != first.Name {
			return true
		}
	}
	return false
}

// twinModels judges pairs of model spans among these nodes. It asks for evidence of two
// libraries, since a real fan-out of equal calls also has the same model, tokens and times.
type twinModels []tree.Node

func (nodes twinModels) fit(outer, inner, taken *tree.Node) bool {
	a, b := outer.Facts(), inner.Facts()
	switch {
	case outer.Kind != work.ModelCall || !encloses(outer, inner) || !fills(outer, inner, 0),
		!sameModel(a.Model, b.Model) || !tokensAgree(a, b) || outer.Has(span.Embeds) != inner.Has(span.Embeds),
		outer.Has(span.Measured) && inner.Has(span.Measured):
		return false
	case taken != nil:
		// The SDK has a span for each attempt, and the framework one for them all.
		return taken.Has(span.Failed) && taken.End <= inner.Start+rounding && taken.Source == inner.Source && taken.Trace == inner.Trace
	}

	counted := a.InputTokens.Known() && b.InputTokens.Known()
	switch {
	case outer.Trace != inner.Trace:
		// Only a span that has lost its context is alone in a trace. Any other is someone else's call.
		return outer.Source != inner.Source && counted && (inner.Parent == 0 || outer.Parent == 0) && fills(outer, inner, twinShare)
	case outer.Source == inner.Source:
		// Spans that were converted from another format may all have one scope. Then it takes
		// two names, and one span further up the other's own line: branches stand side by side.
		return counted && outer.Name != inner.Name && outer.Up != inner.Up && outer.Up != span.None && inner.Up != span.None &&
			tree.Related(nodes, outer.Up, inner.Up) && fills(outer, inner, twinShare)
	case inner.Has(span.Failed) && !outer.Has(span.Failed):
		return float64(inner.Start-outer.Start) <= (1-twinShare)*float64(outer.Length())
	case counted:
		return fills(outer, inner, twinShareWithTokens)
	}
	return fills(outer, inner, twinShare)
}

// tokensAgree reports whether the counts that both spans have are the same. Libraries
// differ on whether the cache is in the input.
func tokensAgree(a, b *span.Detail) bool {
	if a.OutputTokens.Known() && b.OutputTokens.Known() && a.OutputTokens != b.OutputTokens {
		return false
	}
	if !a.InputTokens.Known() || !b.InputTokens.Known() {
		return true
	}
	apart := max(a.InputTokens.N(), b.InputTokens.N()) - min(a.InputTokens.N(), b.InputTokens.N())
	read, written := a.CachedTokens.Or(b.CachedTokens).N(), a.CacheWriteTokens.Or(b.CacheWriteTokens).N()
	return apart == 0 || apart == read || apart == read+written
}

func areTwinTools(outer, inner, taken *tree.Node) bool {
	return taken == nil && outer.Source != inner.Source && outer.Trace == inner.Trace &&
		sameTool(outer.Name, inner.Name) && encloses(outer, inner) && fills(outer, inner, twinShare)
}

// encloses decides which of two spans is the outer, so that neither adopts the other in turn.
func encloses(outer, inner *tree.Node) bool {
	return cmp.Or(cmp.Compare(outer.Length(), inner.Length()), cmp.Compare(outer.ID, inner.ID)) > 0
}

// sameModel allows for a provider's prefix and a version's suffix, as in "openai/gpt-5"
// and "gpt-5-2026-01-01", but not "gpt-5-mini". A model that is not known matches any.
func sameModel(a, b string) bool {
	if a == b || a == "" || b == "" {
		return true
	}
	a, b = provider.ReplaceAllString(a, ""), provider.ReplaceAllString(b, "")
	suffix, ok := strings.CutPrefix(max(a, b), min(a, b))
	return a == b || ok && version.MatchString(suffix)
}

var (
	provider = regexp.MustCompile(`^(.*/)?([a-z]+\.)*`) // such as "us.anthropic."
	version  = regexp.MustCompile(`^[-@:](\d{3}|v\d|latest$)`)
)

// sameTool allows for the server's name that an agent puts before an MCP tool's,
// as in "mcp__github__search" and "search".
func sameTool(agents, servers string) bool {
	prefix, ok := strings.CutSuffix(agents, servers)
	return ok && (prefix == "" || servers != "" && strings.ContainsAny(prefix[len(prefix)-1:], "_-.:/ "))
}
