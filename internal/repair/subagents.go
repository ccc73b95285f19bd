package repair

import (
	"slices"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// The share of a tool call that its sub-agent fills. In another trace, only a
// near match tells it from someone else's turn.
const (
	subAgentShare        = 0.5
	distantSubAgentShare = 0.98
)

// adoptSubAgents moves a sub-agent under the tool that ran it. Some frameworks put
// it beside the main agent instead, where the two would seem to overlap and the
// tool would take half of the sub-agent's time.
func adoptSubAgents(nodes []span.Node) []span.Node {
	agents := pick(nodes, func(n *span.Node) bool { return n.Has(span.Agent) && n.Kind == names.NoCall })
	if len(agents) == 0 {
		return nodes
	}
	runsAgent := toolsWithModelCalls(nodes) // These have their sub-agents already.
	tools := pick(nodes, func(n *span.Node) bool { return n.Kind == names.ToolCall && !n.Has(span.Inferred) })
	tools = slices.DeleteFunc(tools, func(i int32) bool { return runsAgent[i] })
	return adoption{guests: agents, hosts: tools, fits: func(tool, agent, _ *span.Node) bool {
		if tool.Trace != agent.Trace {
			return agent.Up == span.None && fills(tool, agent, distantSubAgentShare)
		}
		return tool.Within == agent.Within && fills(tool, agent, subAgentShare)
	}}.apply(nodes)
}
