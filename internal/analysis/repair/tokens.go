package repair

import (
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// splitRunningTotals is for Spring AI 1.x, where each round of a tool loop has the usage so far.
//
//	recorded   1,000   2,100   3,300
//	repaired   1,000   1,100   1,200
//
// Nothing marks such a loop, and later versions do not add up. But a conversation only grows, so
// a total is known by this: each step is at least as large as the one before, and the output rises.
//
// It needs one node for each call.
func splitRunningTotals(nodes []tree.Node) []tree.Node {
	loops := map[int32][]*tree.Node{} // by the outermost span that says that they may add up
	loopOf := map[int32]int32{}
	for i := range nodes {
		n := &nodes[i]
		loop, inLoop := loopOf[n.Up]
		switch {
		case n.Kind == work.ToolCall: // A client inside a tool counts for itself.
		case inLoop:
			loopOf[int32(i)] = loop
			if n.Kind == work.ModelCall {
				loops[loop] = append(loops[loop], n)
			}
		case n.Has(span.MayAddUp):
			loopOf[int32(i)] = int32(i)
		}
	}
	for _, calls := range loops {
		if !addUp(calls) {
			continue
		}
		for at := len(calls) - 1; at > 0; at-- {
			d := calls[at].EditDetail()
			d.Usage = d.Combine(calls[at-1].Facts().Usage, maybe.Int.Minus)
		}
	}
	return nodes
}

func addUp(calls []*tree.Node) bool {
	step := calls[0].Facts().InputTokens.N()
	for at := 1; at < len(calls); at++ {
		before, now := calls[at-1].Facts(), calls[at].Facts()
		next := now.InputTokens.N() - before.InputTokens.N()
		if before.ToolsAsked.N() == 0 || next < step || now.OutputTokens.N() <= before.OutputTokens.N() {
			return false
		}
		step = next
	}
	return step > 0
}

// fillOmittedZeros is for producers that leave the count of cached tokens out where it is zero.
// Those are known by giving one for some calls to a model, and never a zero.
func fillOmittedZeros(nodes []tree.Node) []tree.Node {
	type producer struct {
		source uint16
		model  string
	}
	omits := map[producer]bool{}
	for i := range nodes {
		if n := &nodes[i]; n.Kind == work.ModelCall && n.Facts().CachedTokens.Known() {
			key := producer{n.Source, n.Facts().Model}
			soFar, seen := omits[key]
			omits[key] = (soFar || !seen) && n.Facts().CachedTokens.N() > 0
		}
	}
	for i := range nodes {
		n := &nodes[i]
		isMissing := n.Kind == work.ModelCall && !n.Facts().CachedTokens.Known() && n.Facts().OutputTokens.Known()
		if isMissing && n.Facts().InputTokens.Known() && omits[producer{n.Source, n.Facts().Model}] {
			n.EditDetail().CachedTokens = maybe.Of(0)
		}
	}
	return nodes
}
