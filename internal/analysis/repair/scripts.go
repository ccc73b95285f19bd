package repair

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// nameScripts is for Codex, whose model calls every tool through a script. A script that only
// calls one other tool, such as an MCP server's, goes by that tool's name.
//
//	exec                  |----------|      becomes mcp__docs__search
//	  mcp__docs__search     |------|
func nameScripts(nodes []tree.Node) []tree.Node {
	called := map[int32][]*tree.Node{}
	for i := range nodes {
		if n := &nodes[i]; n.Has(span.NamesParent) && tree.Within(nodes, n) != tree.None {
			called[tree.Within(nodes, n)] = append(called[tree.Within(nodes, n)], n)
		}
	}
	for i, inner := range called {
		script, first := &nodes[i], inner[0]
		isOneTool := !slices.ContainsFunc(inner, func(n *tree.Node) bool { return n.Name != first.Name })
		if script.Kind != work.ToolCall || !isOneTool || command.Reads(first.Name) {
			continue
		}
		script.Name, script.Stage = first.Name, cmp.Or(first.Recorded.Stage, work.Tool)
		for _, n := range inner {
			n.Demote()
		}
	}
	return nodes
}
