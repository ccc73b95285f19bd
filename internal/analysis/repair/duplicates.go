package repair

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// The share of one library's span that the other's fills, where both describe one
// call. Equal counts of tokens are evidence enough to allow for a slow framework.
const (
	duplicateShare           = 0.9
	duplicateShareWithTokens = 0.5
)

// reparentDuplicates finds the calls that two libraries describe side by side, as when a
// framework and the SDK beneath it are both instrumented and share no context. It
// moves the shorter span under the longer, where [mergeNested] makes them one.
//
//	framework   |--------chat--------|
//	SDK           |------chat------|
//
// It needs the proxy's requests in place, so that they do not pass for a second library's
// spans. It changes only parents.
func reparentDuplicates(nodes []tree.Node) []tree.Node {
	if mayHaveDuplicates(nodes, work.ModelCall) {
		outermost := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind == work.ModelCall && !inRequest(nodes, n) })
		fits := func(outer, inner, previous *tree.Node) bool { return areDuplicateModels(nodes, outer, inner, previous) }
		nodes = reparenting{children: outermost, parents: innermostRequests(nodes), fits: fits}.apply(nodes)
	}
	if mayHaveDuplicates(nodes, work.ToolCall) {
		tools := tree.Pick(nodes, isTimedTool)
		nodes = reparenting{children: tools, parents: tools, fits: areDuplicateTools}.apply(nodes)
	}
	return nodes
}

// mayHaveDuplicates saves the search in a run whose calls of a kind all come from one library.
func mayHaveDuplicates(nodes []tree.Node, kind work.Kind) bool {
	var first *tree.Node
	for i := range nodes {
		n := &nodes[i]
		if n.Kind != kind || n.Has(span.Inferred) {
			continue
		}
		first = cmp.Or(first, n)
		// Converted spans may all have one scope. Then only their names tell the libraries apart.
		otherName := kind == work.ModelCall && !n.Has(span.Measured) && n.Name != first.Name
		if n.Source != first.Source || otherName {
			return true
		}
	}
	return false
}

// areDuplicateModels reports whether two model spans describe one call. It asks for evidence
// of two libraries, since a real fan-out of equal calls also has the same model, tokens and times.
func areDuplicateModels(nodes []tree.Node, outer, inner, previous *tree.Node) bool {
	if !isLonger(outer, inner) || !contains(outer, inner) || !mayBeOneCall(outer, inner) {
		return false
	}
	counted := outer.Facts().InputTokens.Known() && inner.Facts().InputTokens.Known()
	switch {
	case previous != nil:
		return isNextAttempt(inner, previous)
	case outer.Trace != inner.Trace:
		// Only a span that has lost its context is alone in a trace. Any other is someone else's call.
		lostContext := inner.Parent == 0 || outer.Parent == 0
		return lostContext && outer.Source != inner.Source && counted && fills(outer, inner, duplicateShare)
	case outer.Source == inner.Source:
		// Spans that were converted from another format may all have one scope.
		twoLayers := outer.Name != inner.Name && atTwoDepths(nodes, outer, inner)
		return twoLayers && counted && fills(outer, inner, duplicateShare)
	case inner.Has(span.Failed) && !outer.Has(span.Failed):
		// The SDK's first attempt fills little of the framework's span, but starts with it.
		return float64(inner.Start-outer.Start) <= (1-duplicateShare)*float64(outer.Length())
	case counted:
		return fills(outer, inner, duplicateShareWithTokens)
	}
	return fills(outer, inner, duplicateShare)
}

// mayBeOneCall reports whether nothing that two spans say of themselves tells them apart.
func mayBeOneCall(outer, inner *tree.Node) bool {
	a, b := outer.Facts(), inner.Facts()
	sameOperation := outer.Kind == work.ModelCall && outer.Has(span.Embeds) == inner.Has(span.Embeds)
	bothOurs := outer.Has(span.Measured) && inner.Has(span.Measured) // Each of those is a request that was sent.
	return sameOperation && !bothOurs && sameModel(a.Model, b.Model) && tokensAgree(a, b)
}

// isNextAttempt is for an SDK that has a span for each attempt, where the framework has one for all.
//
//	framework   |-----------------------|
//	SDK         |-failed-|    |--next---|
func isNextAttempt(next, failed *tree.Node) bool {
	return failed.Has(span.Failed) && failed.End <= next.Start+tolerance.Rounding &&
		failed.Source == next.Source && failed.Trace == next.Trace
}

// atTwoDepths reports whether one node's parent lies below the other's. The branches of a
// fan-out do not: they have one parent, or parents that stand side by side.
func atTwoDepths(nodes []tree.Node, a, b *tree.Node) bool {
	return a.Up != b.Up && a.Up != tree.None && b.Up != tree.None && tree.Related(nodes, a.Up, b.Up)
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

func areDuplicateTools(outer, inner, previous *tree.Node) bool {
	if previous != nil || outer.Source == inner.Source || outer.Trace != inner.Trace ||
		outer.Has(span.ToolsCore) || !sameTool(outer.Name, inner.Name) {
		return false
	}
	// The checks around a tool's core, or the wait for an approval, can be most of a short call.
	return inner.Has(span.ToolsCore) || isLonger(outer, inner) && fills(outer, inner, duplicateShare)
}

// isLonger decides which of two spans is the outer. Ids break a tie, or each would be moved under the other.
func isLonger(outer, inner *tree.Node) bool {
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
