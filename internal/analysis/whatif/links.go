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

// link notes the dependencies that the calls themselves show.
func (s *shape) link(calls []timeline.Call) {
	byID := map[uint64]int32{}
	var answers []timeline.Call       // the replies that asked for no tool
	next := map[int32]timeline.Call{} // by turn, the call that starts after this one
	for _, c := range slices.Backward(calls) {
		if c.Kind == work.ModelCall {
			byID[c.ID] = c.Index
			if isSideCall(c, next[c.Turn]) {
				s.unawait(c.Index)
			}
			if c.Facts().ToolsAsked == maybe.Of(0) {
				answers = append(answers, c)
			}
		}
		next[c.Turn] = c
	}
	slices.SortFunc(answers, func(a, b timeline.Call) int { return cmp.Compare(a.End, b.End) })

	for _, c := range calls {
		if !c.Has(span.Inferred) || c.Silent {
			continue
		}
		if asker, ok := byID[c.Facts().AskedBy]; ok {
			s.steps[c.Index].follows = asker
		}
		answerer, ok := byID[c.Facts().AnsweredBy]
		if runsSubAgent(c, answers) {
			s.dissolve(c.Index)
		} else if ok {
			s.steps[answerer].follows = c.Index
		}
	}
}

// isSideCall reports whether the agent went on without waiting for a model call, as
// it does for a title. The next call is then to another model, and not soon after it.
func isSideCall(c, next timeline.Call) bool {
	if next.Node == nil || next.Kind != work.ModelCall || c.Has(span.Failed|span.Embeds) || c.Facts().ToolsAsked.N() > 0 {
		return false
	}
	model, nextModel := c.Facts().Model, next.Facts().Model
	return model != "" && nextModel != "" && model != nextModel && next.Start-c.End > afterSideCall && leadsLoop(next)
}

// leadsLoop reports whether a call is known, or likely, to be one of an agent's main loop.
// In a chain of plain calls to several models, each does wait for the one before.
func leadsLoop(c timeline.Call) bool {
	asked := c.Facts().ToolsAsked
	return asked.N() > 0 || !asked.Known()
}

// unawait marks a step, and the spans that hold nothing but it.
func (s *shape) unawait(i int32) {
	s.steps[i].unawaited = true
	for up := s.steps[i].parent; up != s.whole() && len(s.steps[up].children) == 1; up = s.steps[up].parent {
		s.steps[up].unawaited = !s.nodes[up].Has(span.Pass)
	}
}

// runsSubAgent reports whether an inferred tool ended as soon as another conversation,
// which began within it, had its answer. Its length is then the sub-agent's.
func runsSubAgent(tool timeline.Call, answers []timeline.Call) bool {
	after := sort.Search(len(answers), func(i int) bool { return answers[i].End > tool.End })
	if after == 0 {
		return false
	}
	last := answers[after-1]
	return last.Start > tool.Start && tool.End-last.End <= min(afterSideCall, int64(tool.Length())/4)
}

// dissolve puts a step's children in its place.
func (s *shape) dissolve(i int32) {
	st, up := &s.steps[i], &s.steps[s.steps[i].parent]
	for _, child := range st.children {
		s.steps[child].parent = st.parent
	}
	up.children = append(slices.DeleteFunc(up.children, func(child int32) bool { return child == i }), st.children...)
	s.sortChildren(up)
	st.works, st.children = false, nil
}
