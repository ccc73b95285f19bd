package repair

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// launchLag is how long before a tool's span, or after it, the tool's process may seem to start.
const launchLag = int64(50 * time.Millisecond)

// settleProcesses sorts out the programs that stagebar run saw, by whether the agent waited for them.
//
//	calls       |model|--tool--|model|tool|model|--tool--|model|
//	npm test          |-------|                                      the tool's own
//	sleep             |-----------|                                  unawaited: the tool ended with another
//	npm run dev                      |-------------------------|     unawaited: the agent went on
//
// It needs one node for each call. It leaves Unawaited on the processes that own nothing, and
// Watched and a Command on each tool that started any other.
func settleProcesses(nodes []tree.Node) []tree.Node {
	processes := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Process) && !n.Has(span.Hook) })
	if len(processes) == 0 {
		return nodes
	}
	models := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind == work.ModelCall })
	tools := innermostTools(nodes)
	jobs := jobsOf(nodes, models)
	hosted, leftBehind := map[int32]bool{}, map[int32]bool{}
	for _, i := range tools {
		within, outlasting := startedBy(nodes, processes, &nodes[i])
		var awaitedUntil int64
		for _, p := range within {
			hosted[p] = true
			if !nodes[p].Has(span.Indirect) {
				awaitedUntil = max(awaitedUntil, nodes[p].End)
			}
		}
		for _, p := range outlasting {
			leftBehind[p] = leftBehind[p] || nodes[p].Start+launchLag < awaitedUntil
		}
		nameByProcesses(nodes, &nodes[i], within)
	}
	for _, i := range processes {
		p := &nodes[i]
		isJobsOwnWork := p.Has(span.Indirect) && jobs[p.Name]
		isLeft := leftBehind[i] && askedAgain(nodes, models, p) || wentOn(nodes, models, tools, p)
		if isJobsOwnWork || isLeft && !hosted[i] {
			p.Flags |= span.Unawaited
		}
	}
	return nodes
}

// innermostTools returns the tools that take time and run no sub-agent, by start.
func innermostTools(nodes []tree.Node) []int32 {
	runsAgent := toolsWithModelCalls(nodes)
	tools := tree.Pick(nodes, func(n *tree.Node) bool {
		return n.Kind == work.ToolCall && n.Stage != work.Wait && n.TakesTime()
	})
	return slices.DeleteFunc(tools, func(i int32) bool { return runsAgent[i] })
}

// jobsOf returns the names of the helpers that a tool left running, as it may a development server.
// Those that began before the first reply are the agent's own, such as MCP servers.
func jobsOf(nodes []tree.Node, models []int32) map[string]bool {
	jobs := map[string]bool{}
	for i := range nodes {
		if n := &nodes[i]; n.Has(span.Helper) && len(models) > 0 && n.Start >= nodes[models[0]].End-launchLag {
			jobs[n.Name] = true
		}
	}
	return jobs
}

// firstFrom returns the place of the first of some nodes, which are by start, that starts at or after a time.
func firstFrom(nodes []tree.Node, sorted []int32, at int64) int {
	return sort.Search(len(sorted), func(i int) bool { return nodes[sorted[i]].Start >= at })
}

// mostPerCall bounds the processes that are looked at for one call.
const mostPerCall = 1024

// startingIn returns a copy of those of some nodes, which are by start, that start during a call.
func startingIn(nodes []tree.Node, sorted []int32, call *tree.Node) []int32 {
	first, end := firstFrom(nodes, sorted, call.Start-launchLag), firstFrom(nodes, sorted, call.End+1)
	return slices.Clone(sorted[first:min(end, first+mostPerCall)])
}

// startedBy returns the processes that start during a tool: those that end within it, and the others.
func startedBy(nodes []tree.Node, processes []int32, tool *tree.Node) (within, outlasting []int32) {
	for _, p := range startingIn(nodes, processes, tool) {
		if nodes[p].End > tool.End+tolerance.Skew {
			outlasting = append(outlasting, p)
		} else {
			within = append(within, p)
		}
	}
	return within, outlasting
}

// askedAgain reports whether the agent asked the model again while p still ran.
func askedAgain(nodes []tree.Node, models []int32, p *tree.Node) bool {
	next := firstFrom(nodes, models, p.Start)
	return next < len(models) && nodes[models[next]].Start+tolerance.Skew < p.End
}

// wentOn reports whether the agent asked the model again and started another tool while p still ran.
func wentOn(nodes []tree.Node, models, tools []int32, p *tree.Node) bool {
	next := firstFrom(nodes, models, p.Start-launchLag)
	if next == len(models) {
		return false
	}
	tool := firstFrom(nodes, tools, nodes[models[next]].End-tolerance.Skew)
	return tool < len(tools) && nodes[tools[tool]].Start+tolerance.Skew < p.End
}

// nameByProcesses names a tool after the longest of the processes that ran within it.
func nameByProcesses(nodes []tree.Node, tool *tree.Node, within []int32) {
	if slices.ContainsFunc(within, func(p int32) bool { return !nodes[p].Has(span.Indirect) }) {
		within = slices.DeleteFunc(within, func(p int32) bool { return nodes[p].Has(span.Indirect) })
	}
	if len(within) == 0 || tool.Has(span.Polls|span.Launches) {
		return
	}
	var programs []string
	for _, p := range within {
		programs = append(programs, nodes[p].Name)
	}
	if c := command.OfPrograms(programs); c.Polls {
		tool.Flags |= span.Polls
		tool.EditDetail().Command = c.Name
		return
	}
	longest := slices.MaxFunc(within, func(a, b int32) int { return cmp.Compare(nodes[a].Length(), nodes[b].Length()) })
	tool.Flags |= span.Watched
	// A process too short to be seen for sure may be the agent's own, and says less than the arguments.
	if !nodes[longest].Has(span.Sampled) || tool.Facts().Command == "" {
		tool.EditDetail().Command = nodes[longest].Name
	}
}
