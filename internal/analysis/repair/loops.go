package repair

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// loop is a chain of model calls, with the inferred tools between them.
type loop struct {
	interval.Interval // from its first request to the end of its last tool
	// host is the tool that started it as a sub-agent, by what passed in the bytes, or None.
	host int32
}

// reparentSubAgentsTools moves the tools of a sub-agent's loop under the tool that runs it, from
// which they take their time.
//
//	main loop   |model|---------------Task---------------|model|
//	sub-agent           |model|Grep|model|Read|model|
//
// That is the tool that is known to have started the loop. Failing that, it is one that the whole
// loop lies within. But a service's users work side by side, so there the times must have a trace to back them.
func (in inference) reparentSubAgentsTools() []tree.Node {
	loops := in.loops()
	in.noteHosts(loops)
	tools := tree.Pick(in.nodes, func(n *tree.Node) bool { return n.IsInferredTool() && n.TakesTime() })
	// A tool that was moved already has the tightest parent, and would only find a looser one.
	unmoved := slices.DeleteFunc(slices.Clone(tools), func(i int32) bool {
		n := &in.nodes[i]
		return n.Up != tree.None && in.nodes[n.Up].ID != n.Parent
	})
	isService := slices.ContainsFunc(in.nodes, func(n tree.Node) bool { return n.Has(span.Listening) })
	return reparenting{children: unmoved, parents: tools, fits: func(outer, inner, _ *tree.Node) bool {
		loop := loops[inner.Facts().AskedBy]
		switch {
		case loop.host != tree.None: // The first of a batch has the time of them all.
			return outer.Facts().Links == in.nodes[loop.host].Facts().Links
		case isService && (outer.Trace != inner.Trace || in.shared[inner.Trace]):
			return false
		}
		return outer.Start < loop.Start && loop.End < outer.End && in.mayShareTurn(outer, inner)
	}}.apply(in.nodes)
}

// loops returns each loop by the span ids of its model calls.
func (in inference) loops() map[uint64]*loop {
	loops := map[uint64]*loop{}
	for _, i := range in.tools {
		tool, links := &in.nodes[i], in.nodes[i].Facts().Links
		l := cmp.Or(loops[links.AskedBy], &loop{interval.Interval{Start: in.askedAt(tool)}, tree.None})
		l.End = max(l.End, tool.End)
		loops[links.AskedBy] = l
		if links.AnsweredBy != 0 {
			loops[links.AnsweredBy] = l
		}
	}
	return loops
}

// noteHosts gives each sub-agent's loop its host, and marks its model calls. A loop that began
// before the tool or goes on after it only had the same words, so the tool loses its link to that one.
func (in inference) noteHosts(loops map[uint64]*loop) {
	for _, i := range in.tools {
		tool := &in.nodes[i]
		if tool.Facts().Started == nil {
			continue
		}
		var started []uint64
		for _, first := range *tool.Facts().Started {
			l := cmp.Or(loops[first], &loop{Interval: tool.Interval()}) // It may have run no tool.
			if l.Start > in.askedAt(tool) && l.End <= tool.End && l != loops[tool.Facts().AskedBy] {
				l.host, loops[first], started = i, l, append(started, first)
			}
		}
		tool.EditDetail().Started = &started
	}
	for i := range in.nodes {
		if n := &in.nodes[i]; n.Kind == work.ModelCall && loops[n.ID] != nil && loops[n.ID].host != tree.None {
			n.Flags |= span.SubAgent
		}
	}
}
