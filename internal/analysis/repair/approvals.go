package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A person's wait is never a tool's. Where the agent has no span of it, there are two more kinds
// of evidence. One is the moment of the answer, which Codex records:
//
//	tool      |-----------------------|
//	answer                  x
//	approval  |-------------|
//
// The other is a bound, at a terminal. A shell tool does nothing before its first process
// starts, and a read or an edit takes no time to speak of:
//
//	Bash      |-----------------------|      Edit      |------------|
//	process                 |---------|
//	approval  |-------------|                approval  |-----------|
const (
	// leastApproval is more than an agent takes to start a command, or to make an edit.
	leastApproval = int64(1500 * time.Millisecond)
	// quickTool is what a read or an edit keeps of a call that waited.
	quickTool = int64(50 * time.Millisecond)
)

// addApprovals needs the hooks and the processes settled. It leaves each approval named after what
// it was for, and MayHaveWaited on the tools of which nothing tells.
func addApprovals(nodes []tree.Node) []tree.Node {
	given := len(nodes)
	atTerminal := slices.ContainsFunc(nodes, func(n tree.Node) bool { return n.Has(span.Terminal) })
	answers := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Answers) })
	if atTerminal || len(answers) > 0 {
		a := newApprovals(nodes)
		a.fromAnswers(answers)
		if atTerminal {
			a.fromBounds()
		}
		nodes = a.nodes
	}
	if len(nodes) > given {
		nodes = tree.Rearrange(nodes)
	}
	for i := range nodes {
		n := &nodes[i]
		if n.Name != work.OwnerApproval || n.Facts().Command != "" {
			continue
		}
		if tool := tree.CallAbove(nodes, n); tool != nil {
			n.EditDetail().Command = cmp.Or(tool.Facts().Command, tool.Name)
		}
	}
	return nodes
}

type approvals struct {
	nodes   []tree.Node
	tools   []int32                       // by start
	hooks   map[int32][]interval.Interval // by tool
	asked   map[int32]bool                // the tools whose approval has a node
	unasked map[int32]bool                // those for which, by the agent's record, there was none
}

func newApprovals(nodes []tree.Node) *approvals {
	a := &approvals{nodes, innermostTools(nodes), map[int32][]interval.Interval{}, map[int32]bool{}, map[int32]bool{}}
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.Stage == work.Wait:
			a.asked[tree.Within(nodes, n)] = true
		case n.Stage == work.Other:
			a.hooks[tree.Within(nodes, n)] = append(a.hooks[tree.Within(nodes, n)], n.Interval())
		case n.Has(span.Unasked) && n.Kind == work.NoCall:
			a.unasked[tree.Within(nodes, n)] = true
		}
	}
	return a
}

// add makes an approval of the longest stretch before a time in which none of a tool's hooks ran.
func (a *approvals) add(tool int32, until, least int64) {
	var wait interval.Interval
	for _, gap := range interval.Union(a.hooks[tool]).Gaps(interval.Interval{Start: a.nodes[tool].Start, End: until}) {
		if gap.Length() > wait.Length() {
			wait = gap
		}
	}
	if wait.Length() >= least {
		a.nodes, a.asked[tool] = append(a.nodes, tree.NewPart(a.nodes, tool, work.OwnerApproval, wait)), true
	}
}

// fromAnswers gives each answer to the tool that has waited the longest, of those that had
// not begun their work.
func (a *approvals) fromAnswers(answers []int32) {
	processes := tree.Pick(a.nodes, isAwaitedProcess)
	for _, i := range answers {
		at := a.nodes[i].Start
		end := firstFrom(a.nodes, a.tools, at)
		for _, tool := range a.tools[max(end-maxParents, 0):end] {
			n := &a.nodes[tool]
			if n.End >= at && !a.asked[tool] && !n.Has(span.Polls) && a.workBegins(processes, n) >= at-launchLag {
				a.add(tool, at, 1)
				break
			}
		}
	}
}

// workBegins returns when a tool's command started, or the tool's end if that was not seen. Of several
// processes it takes one by the command's name, since the others may be a sub-agent's.
func (a *approvals) workBegins(processes []int32, tool *tree.Node) int64 {
	first := tool.End
	for _, i := range startingIn(a.nodes, processes, tool) {
		p := &a.nodes[i]
		isOwn := p.Name == tool.Facts().Command || !p.Has(span.Sampled|span.Indirect)
		if isOwn && p.End <= tool.End+tolerance.Skew {
			first = min(first, p.Start)
		}
	}
	return first
}

func (a *approvals) fromBounds() {
	processes := tree.Pick(a.nodes, isAwaitedProcess)
	models := tree.Pick(a.nodes, func(n *tree.Node) bool { return n.Kind == work.ModelCall && !n.Has(span.Aside) })
	// A shell's silence is evidence only if its commands can be seen, and do not run in a server elsewhere.
	visible := map[string]bool{}
	for _, i := range a.tools {
		n := &a.nodes[i]
		visible[n.Name] = visible[n.Name] || n.Has(span.Watched) && command.IsShellTool(n.Name)
	}
	for _, i := range a.tools {
		n := &a.nodes[i]
		isOwnCode := n.Has(span.Measured) && !n.Has(span.Inferred)
		if a.asked[i] || a.unasked[i] || n.Has(span.Unasked|span.Polls) || isOwnCode ||
			n.Interval().Length() < leastApproval {
			continue
		}
		// A model call within an inferred tool is a sub-agent's, or a compaction.
		next := firstFrom(a.nodes, models, n.Start+1)
		switch {
		case n.Has(span.Inferred) && next < len(models) && a.nodes[models[next]].End < n.End && !n.Has(span.Watched):
		case visible[n.Name]:
			a.add(i, a.workBegins(processes, n), leastApproval)
		case n.Stage == work.Pack, n.Stage == work.Apply:
			a.add(i, min(n.End-quickTool, a.workBegins(processes, n)), leastApproval)
		default:
			n.Flags |= span.MayHaveWaited
		}
	}
}
