package whatif

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// link notes the dependencies that the calls themselves show. An inferred tool follows the
// call that asked for it, and the call that answers follows the tool, whatever ran beside them.
func (o *outline) link(calls []timeline.Call) {
	byID := map[uint64]int32{}
	var answers []timeline.Call       // the replies that asked for no tool
	next := map[int32]timeline.Call{} // by turn, the call that starts after this one
	for _, c := range slices.Backward(calls) {
		if c.Kind == work.ModelCall {
			byID[c.ID] = c.Index
			if isSideCall(c, next[c.Turn]) {
				o.markUnawaited(c.Index)
			}
			if c.Facts().ToolsAsked == maybe.Of(0) && !c.Has(span.Aside) {
				answers = append(answers, c)
			}
		}
		next[c.Turn] = c
	}
	slices.SortFunc(answers, func(a, b timeline.Call) int { return cmp.Compare(a.End, b.End) })

	for i := range o.whole() {
		if o.steps[i].works && o.nodes[i].Has(span.Aside) {
			o.markUnawaited(i)
		}
		if n := &o.nodes[i]; o.steps[i].works && n.Has(span.Polls) && !n.Has(span.Inferred) && waitsForAgent(n, answers) {
			o.inline(i)
		}
	}
	for _, c := range calls {
		if !c.Has(span.Inferred) || c.CountedWithFirst {
			continue
		}
		if asker, ok := byID[c.Facts().AskedBy]; ok {
			o.steps[c.Index].follows = asker
		}
		answerer, ok := byID[c.Facts().AnsweredBy]
		if waitsForAgent(c.Node, answers) {
			o.inline(c.Index)
		} else if ok {
			o.steps[answerer].follows = c.Index
		}
	}
}

// relist lists each step's children anew, once some have another parent.
func (o *outline) relist() {
	for i := range o.steps {
		o.steps[i].children = o.steps[i].children[:0]
	}
	for i := range o.whole() {
		if st := &o.steps[i]; st.works {
			o.steps[st.parent].children = append(o.steps[st.parent].children, i)
		}
	}
	for i := range o.steps {
		o.sortChildren(&o.steps[i])
	}
}

// isSideCall reports whether the agent went on without waiting for a model call, as
// it does for a title. The next call is then to another model, and not soon after it.
//
//	a title          |-small-|             |--big--|    not waited for
//	a routing call   |-small-||--big--|                 waited for
func isSideCall(c, next timeline.Call) bool {
	// A failure, an embedding and a request for tools each lead to somethino.
	leadsOn := c.Has(span.Failed|span.Embeds) || c.Facts().ToolsAsked.N() > 0
	if leadsOn || next.Node == nil || next.Kind != work.ModelCall {
		return false
	}
	model, nextModel := c.Facts().Model, next.Facts().Model
	otherModel := model != "" && nextModel != "" && model != nextModel
	return otherModel && next.Start-c.End > toAct && leadsLoop(next)
}

// leadsLoop reports whether a call is known, or likely, to be one of an agent's main loop.
// In a chain of plain calls to several models, each does wait for the one before.
func leadsLoop(c timeline.Call) bool {
	asked := c.Facts().ToolsAsked
	return asked.N() > 0 || !asked.Known()
}

// markUnawaited marks a step, and the spans that hold nothing but it.
func (o *outline) markUnawaited(i int32) {
	o.steps[i].unawaited = true
	for up := o.steps[i].parent; up != o.whole() && len(o.steps[up].children) == 1; up = o.steps[up].parent {
		o.steps[up].unawaited = !o.nodes[up].Has(span.Pass)
	}
}

// waitsForAgent reports whether a tool ended as soon as another conversation had its answer.
// Its length is then that sub-agent's. Only a poll can wait for one that began before it.
//
//	tool        |------------------------|
//	sub-agent     |model|tool|--answer--|
func waitsForAgent(tool *tree.Node, answers []timeline.Call) bool {
	after := sort.Search(len(answers), func(i int) bool { return answers[i].End > tool.End })
	if after == 0 {
		return false
	}
	last := answers[after-1]
	within := last.Start > tool.Start || tool.Has(span.Polls) && last.End > tool.Start
	return within && tool.End-last.End <= min(toAct, last.End-last.Start)
}

// inline puts a step's children in its place, so that it has no length of its own.
func (o *outline) inline(i int32) {
	st := &o.steps[i]
	for _, child := range st.children {
		o.steps[child].parent = st.parent
	}
	st.works, st.children = false, nil
}
