package repair

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// namePolls gives each call that only waits the name of what it waits for, where its own
// arguments do not say. That is the work that was last left running.
//
//	calls   |npm run dev &|  |npm run build &|  |sleep 5|  |sleep 5|
//	named                                       npm run build
//
// It needs the tools' commands, and the unawaited processes. It leaves Launches on each tool
// whose sub-agent outlives it.
func namePolls(nodes []tree.Node) []tree.Node {
	markSubAgentLaunches(nodes)
	if !slices.ContainsFunc(nodes, func(n tree.Node) bool { return n.Has(span.Polls) }) {
		return nodes
	}
	// Under run, one agent's work is spread over many traces. Elsewhere a trace is all that ties it together.
	underRun := slices.ContainsFunc(nodes, func(n tree.Node) bool { return n.Has(span.Command | span.OneTurn) })
	launched, ran := map[span.TraceID]string{}, map[span.TraceID]string{}
	var toolSeen bool
	for _, start := range tree.ByStart(nodes) {
		n := &nodes[start.Index]
		trace, name := n.Trace, n.Facts().Command
		if underRun {
			trace = span.TraceID{}
		}
		toolSeen = toolSeen || n.Kind == work.ToolCall
		switch {
		case n.Has(span.Launches) && name != "":
			launched[trace] = name
		case toolSeen && IsBackgroundProcess(n):
			launched[trace] = n.Name
		case n.Has(span.Polls) && n.Kind == work.ToolCall && name == "":
			n.EditDetail().Command = awaited(n, launched[trace], ran[trace])
		case n.Kind == work.ToolCall && name != "" && !n.Has(span.Polls):
			ran[trace] = name
		}
	}
	return nodes
}

// IsBackgroundProcess reports whether a node is the whole life of a program that ran beside the agent's work.
func IsBackgroundProcess(n *tree.Node) bool {
	return n.Has(span.Helper|span.Unawaited) && !n.Has(span.Hook|span.Indirect)
}

// awaited returns what a poll waits for, given the last work that was launched and the last command.
func awaited(poll *tree.Node, launched, ran string) string {
	switch {
	case poll.Name == "wait_agent":
		return work.SubAgentWork
	case command.IsShellTool(poll.Name) && poll.Name != "exec":
		return cmp.Or(launched, "sleep")
	}
	// A tool that is made for polling may follow any command that was too slow for its own call.
	return cmp.Or(launched, ran, work.UnnamedWork)
}

func markSubAgentLaunches(nodes []tree.Node) {
	for i := range nodes {
		n := &nodes[i]
		if n.Kind != work.ModelCall {
			continue
		}
		tool := tree.CallAbove(nodes, n)
		if tool != nil && tool.Kind == work.ToolCall && !tool.Has(span.Launches) && n.End > tool.End+tolerance.Skew {
			tool.Flags |= span.Launches
			tool.EditDetail().Command = work.SubAgentWork
		}
	}
}
