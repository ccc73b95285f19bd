package repair

import (
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// separateForks is for a sub-agent that begins with a copy of its parent's history, and other
// tools. Its first request looks like the parent's next, with a broken cache. But the parent
// itself goes on from the same request unchanged.
//
//	parent     |--1--|         |--2--|      continues 1
//	sub-agent          |--a--|              seems to continue 1 too
//
// It leaves such a request at the start of a conversation of its own.
func separateForks(nodes []tree.Node) []tree.Node {
	goesOn := map[uint64]int64{} // by the id of a request, when the last to continue it unchanged began
	for i := range nodes {
		if p := nodes[i].Facts().Prompt; p != nil && p.Continues != 0 && p.Break == "" {
			goesOn[p.Continues] = max(goesOn[p.Continues], nodes[i].Start)
		}
	}
	for i := range nodes {
		n := &nodes[i]
		p := n.Facts().Prompt
		if p != nil && (p.Break == work.BreakTools || p.Break == work.BreakSystem) &&
			goesOn[p.Continues] > n.Start-launchLag {
			n.EditDetail().Prompt = &span.Prompt{Bytes: p.Bytes, Reused: p.Reused, Head: p.Head, Parts: p.Parts}
		}
	}
	return nodes
}
