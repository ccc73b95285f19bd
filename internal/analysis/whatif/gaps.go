package whatif

import (
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// mostClimbed is how far above a step the span that has the gap before it is looked for.
const mostClimbed = 64

// fillGaps places the work that was seen from outside, such as a hook, and so lies directly under
// the command. Where it fills a gap in one of the agent's own spans, that span waited for it.
//
//	turn      |-model-|-tool-|        |-model-|
//	hook                     |--------|             a step of the turn
func (o *outline) fillGaps() {
	isOutside := func(i int32) bool {
		up := o.steps[i].parent
		return up != o.whole() && o.nodes[up].Has(span.Command|span.OneTurn)
	}
	var outside, inside []int32
	for _, i := range tree.Pick(o.nodes, func(n *tree.Node) bool { return n.Stage != work.NoStage && n.TakesTime() }) {
		if isOutside(i) {
			outside = append(outside, i)
		} else {
			inside = append(inside, i)
		}
	}
	for _, i := range outside {
		st := &o.steps[i]
		middle := st.start + (st.end-st.start)/2
		next := sort.Search(len(inside), func(at int) bool { return o.steps[inside[at]].start > middle })
		if next < len(inside) && o.steps[inside[next]].start >= st.end-promptly && st.follows == tree.None {
			if holder := o.holderOfGap(inside[next], middle); holder != tree.None && !tree.Related(o.nodes, holder, i) {
				st.parent = holder
			}
		}
	}
}

// holderOfGap returns the nearest step above next that was open at a time, if none of its children was.
func (o *outline) holderOfGap(next int32, at int64) int32 {
	up := o.steps[next].parent
	for climbed := 0; up != o.whole() && o.steps[up].start > at && climbed < mostClimbed; climbed++ {
		up = o.steps[up].parent
	}
	if up == o.whole() || o.nodes[up].Stage != work.NoStage || o.steps[up].start > at {
		return tree.None
	}
	children := o.steps[up].children
	after := sort.Search(len(children), func(i int) bool { return o.steps[children[i]].start > at })
	if after > 0 && o.steps[children[after-1]].reach > at {
		return tree.None
	}
	return up
}
