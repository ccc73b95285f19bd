package whatif

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// link notes the dependencies that the calls themselves show. An inferred tool follows the
// call that asked for it, and the call that answers follows the tool, whatever ran beside them.
func (g *graph) link(calls []timeline.Call) {
	byID := map[uint64]int32{}
	var answers []timeline.Call       // the replies that asked for no tool
	next := map[int32]timeline.Call{} // by turn, the call that starts after this one
	for _, c := range slices.Backward(calls) {
		if c.Kind == work.ModelCall {
			byID[c.ID] = c.Index
			if isSideCall(c, next[c.Turn]) {
				g.markUnawaited(c.Index)
			}
			if c.Facts().ToolsAsked == maybe.Of(0) {
				answers = append(answers, c)
			}
		}
		next[c.Turn] = c
	}
	slices.SortFunc(answers, func(a, b timeline.Call) int { return cmp.Compare(a.End, b.End) })

	for _, c := range calls {
		if !c.Has(span.Inferred) || c.CountedWithFirst {
			continue
		}
		if asker, ok := byID[c.Facts().AskedBy]; ok {
			g.steps[c.Index].follows = asker
		}
		answerer, ok := byID[c.Facts().AnsweredBy]
		if runsSubAgent(c, answers) {
			g.inline(c.Index)
		} else if ok {
			g.steps[answerer].follows = c.Index
		}
	}
}

// isSideCall reports whether the agent went on without waiting for a model call, as
// it does for a title. The next call is then to another model, and not soon after it.
//
//	a title          |-small-|             |--big--|    not waited for
//	a routing call   |-small-||--big--|                 waited for
func isSideCall(c, next timeline.Call) bool {
	// A failure, an embedding and a request for tools each lead to something.
	leadsOn := c.Has(span.Failed|span.Embeds) || c.Facts().ToolsAsked.N() > 0
	if leadsOn || next.Node == nil || next.Kind != work.ModelCall {
		return false
	}
	model, nextModel := c.Facts().Model, next.Facts().Model
	otherModel := model != "" && nextModel != "" && model != nextModel
	return otherModel && next.Start-c.End > afterSideCall && leadsLoop(next)
}

// leadsLoop reports whether a call is known, or likely, to be one of an agent's main loop.
// In a chain of plain calls to several models, each does wait for the one before.
func leadsLoop(c timeline.Call) bool {
	asked := c.Facts().ToolsAsked
	return asked.N() > 0 || !asked.Known()
}

// markUnawaited marks a step, and the spans that hold nothing but it.
func (g *graph) markUnawaited(i int32) {
	g.steps[i].unawaited = true
	for up := g.steps[i].parent; up != g.whole() && len(g.steps[up].children) == 1; up = g.steps[up].parent {
		g.steps[up].unawaited = !g.nodes[up].Has(span.Pass)
	}
}

// runsSubAgent reports whether an inferred tool ended as soon as another conversation,
// which began within it, had its answer. Its length is then the sub-agent's.
//
//	tool        |------------------------|
//	sub-agent     |model|tool|--answer--|
func runsSubAgent(tool timeline.Call, answers []timeline.Call) bool {
	after := sort.Search(len(answers), func(i int) bool { return answers[i].End > tool.End })
	if after == 0 {
		return false
	}
	last := answers[after-1]
	return last.Start > tool.Start && tool.End-last.End <= min(afterSideCall, int64(tool.Length())/4)
}

// inline puts a step's children in its place, so that it has no length of its own.
func (g *graph) inline(i int32) {
	st, up := &g.steps[i], &g.steps[g.steps[i].parent]
	for _, child := range st.children {
		g.steps[child].parent = st.parent
	}
	up.children = append(slices.DeleteFunc(up.children, func(child int32) bool { return child == i }), st.children...)
	g.sortChildren(up)
	st.works, st.children = false, nil
}
