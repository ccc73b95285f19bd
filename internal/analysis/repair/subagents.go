package repair

import (
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// The share of a tool call that its sub-agent fills. In another trace, only a
// near match tells it from someone else's turn.
const (
	subAgentShare        = 0.5
	distantSubAgentShare = 0.98
)

// reparentSubAgents moves a sub-agent under the tool that ran it. Some frameworks put
// it beside the main agent instead, where the two would seem to overlap and the
// tool would take half of the sub-agent's time.
//
//	main agent   |------------------------------|
//	  tool            |------------------|
//	sub-agent          |----------------|
//
// It needs one node for each call, so that a tool is not chosen by a span that repeats it.
// It changes only parents.
func reparentSubAgents(nodes []tree.Node) []tree.Node {
	agents := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Agent) && n.Kind == work.NoCall })
	if len(agents) == 0 {
		return nodes
	}
	runsAgent := toolsWithModelCalls(nodes) // These have their sub-agents already.
	tools := tree.Pick(nodes, isTimedTool)
	tools = slices.DeleteFunc(tools, func(i int32) bool { return runsAgent[i] })
	return reparenting{children: agents, parents: tools, fits: func(tool, agent, previous *tree.Node) bool {
		if tool.Trace != agent.Trace {
			return agent.Up == tree.None && fills(tool, agent, distantSubAgentShare)
		}
		if tree.Within(nodes, tool) != tree.Within(nodes, agent) || !contains(tool, agent) {
			return false
		}
		return previous != nil || float64(timeInAgents(nodes, agents, tool)) >= subAgentShare*float64(tool.Length())
	}}.apply(nodes)
}

// timeInAgents returns how much of a tool call the agents of its trace fill, since it may run several in turn.
func timeInAgents(nodes []tree.Node, agents []int32, tool *tree.Node) int64 {
	first := sort.Search(len(agents), func(i int) bool { return nodes[agents[i]].Start >= tool.Start-tolerance.Rounding })
	var inside []interval.Interval
	for _, i := range agents[first:min(first+maxParents, len(agents))] {
		if agent := &nodes[i]; agent.Trace == tool.Trace && contains(tool, agent) {
			inside = append(inside, agent.Interval())
		}
	}
	return interval.Union(inside).Length()
}
