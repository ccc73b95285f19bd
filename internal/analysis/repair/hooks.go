package repair

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// addHooks gives each hook that the agent waited for a node in the stage "other". A hook that
// ran within a tool's span goes under it, and takes its time from that tool.
//
//	calls       |--model--|------Edit------|--model--|
//	format.sh                 |------------|                    (hooks), under Edit
//	check.sh                                         |------|   (hooks)
//
// A hook was not waited for from the moment that the main loop made its next call, or that the
// agent's span of the prompt ended.
//
// It needs the tools' final parents. It leaves every hook's process Unawaited, since a node
// now has its time.
func addHooks(nodes []tree.Node) []tree.Node {
	nameTimedHooks(nodes)
	hooks := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Hook) && isAwaitedProcess(n) })
	if len(hooks) == 0 {
		return nodes
	}
	mainCalls := tree.Pick(nodes, func(n *tree.Node) bool {
		return n.Kind == work.ModelCall && !n.Has(span.Aside|span.SubAgent) && tree.Within(nodes, n) == tree.None
	})
	prompts := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Prompted) })
	tools := innermostTools(nodes)
	for _, i := range hooks {
		process := &nodes[i]
		process.Flags |= span.Unawaited
		hook := tree.NewPart(nodes, process.Up, work.OwnerHooks, process.Interval())
		hook.Trace, hook.Detail.Command, hook.Detail.CPU = process.Trace, process.Name, process.Facts().CPU
		hook.Flags |= process.Flags & span.Sampled
		if host := hostOf(nodes, tools, process); host != tree.None {
			hook.Up, hook.Parent, hook.Trace = host, nodes[host].ID, nodes[host].Trace
		} else {
			hook.End = awaitedUntil(nodes, mainCalls, prompts, process)
			hook.Recorded.End = hook.End
		}
		nodes = append(nodes, hook)
	}
	return tree.Rearrange(nodes)
}

func isAwaitedProcess(n *tree.Node) bool { return n.Has(span.Process) && !n.Has(span.Unawaited) }

// nameTimedHooks is for an agent that has spans of its hooks. Those say when, and the processes say which.
func nameTimedHooks(nodes []tree.Node) {
	timed := tree.Pick(nodes, func(n *tree.Node) bool { return n.Stage == work.Other })
	if len(timed) == 0 {
		return
	}
	processes := tree.Pick(nodes, isAwaitedProcess)
	for _, i := range timed {
		hook, longest := &nodes[i], time.Duration(0)
		named := hook.Facts().Command
		for _, p := range startingIn(nodes, processes, hook) {
			process := &nodes[p]
			// Beside a hook that has its name, another program may be a sub-agent's.
			isOthers := named != "" && named != process.Name && !process.Has(span.Hook)
			if isOthers || process.End > hook.End+launchLag {
				continue
			}
			process.Flags |= span.Unawaited
			if process.Length() > longest {
				hook.EditDetail().Command, longest = process.Name, process.Length()
			}
		}
	}
}

// hostOf returns the tool whose span holds a hook, or None. A timed tool that is busy with a
// command of its own may be a sub-agent's, and only happen to run meanwhile.
func hostOf(nodes []tree.Node, tools []int32, hook *tree.Node) int32 {
	end := firstFrom(nodes, tools, hook.Start+launchLag)
	for _, i := range slices.Backward(tools[max(end-maxParents, 0):end]) {
		tool := &nodes[i]
		isSubAgents := tree.Within(nodes, tool) != tree.None && tool.Has(span.Watched)
		if hook.End <= tool.End+launchLag && (tool.Has(span.Inferred) || !isSubAgents) {
			return i
		}
	}
	return tree.None
}

// awaitedUntil returns when the agent stopped waiting for a hook.
func awaitedUntil(nodes []tree.Node, mainCalls, prompts []int32, hook *tree.Node) int64 {
	end := hook.End
	if next := firstFrom(nodes, mainCalls, hook.Start-launchLag); next < len(mainCalls) {
		end = min(end, nodes[mainCalls[next]].Start)
	}
	if after := firstFrom(nodes, prompts, hook.Start); after > 0 && nodes[prompts[after-1]].End+launchLag > hook.Start {
		end = min(end, nodes[prompts[after-1]].End)
	}
	return max(end, hook.Start)
}
