package repair

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// maxTimedTools bounds the search for an inferred tool's own span, in a service where
// thousands run at once.
const maxTimedTools = 4096

// settleInferred sorts out the tools that the transport or the proxy inferred from the
// bytes. Such a tool fills the gap between the reply that asked for it and the next request.
//
//	requests   |--asker--|             |--answerer--|
//	inferred             |----Bash-----|                 superseded by the agent's span
//	inferred             |----Read-----|                 owns the time of Read and Grep
//	inferred             |----Grep-----|
//	the agent          |---Bash---|
//
// It needs one node for each call, so that a timed tool supersedes only one inferred tool.
// It leaves each inferred tool either superseded and no call, or in a batch of those with
// the same links, of which just one takes time.
func settleInferred(nodes []tree.Node) []tree.Node {
	// Those that are superseded already take part, or their timed tools would be free for others.
	tools := tree.Pick(nodes, func(n *tree.Node) bool { return n.IsInferredTool() || n.Superseded })
	if len(tools) == 0 {
		return nodes
	}
	in := inference{nodes: nodes, tools: tools, askers: findAskers(nodes, tools), shared: sharedTraces(nodes)}
	in.markBatches(in.supersedeTimed(in.supersedeRepeats()))
	return in.reparentSubAgentsTools()
}

// inference is a tree's inferred tools, with what is known of their surroundings.
type inference struct {
	nodes []tree.Node
	tools []int32 // by start
	// askers has the model calls that asked for the tools, by span id. Links carry no trace,
	// since the calls that they join may be in different ones. One that is missing is nil.
	askers map[uint64]*tree.Node
	shared map[span.TraceID]bool
}

func findAskers(nodes []tree.Node, tools []int32) map[uint64]*tree.Node {
	askers := map[uint64]*tree.Node{}
	for _, i := range tools {
		askers[nodes[i].Facts().AskedBy] = nil
	}
	for i := range nodes {
		if _, asked := askers[nodes[i].ID]; asked && nodes[i].ID != 0 {
			askers[nodes[i].ID] = &nodes[i]
		}
	}
	return askers
}

// sharedTraces returns the traces that say nothing of which turn a span is in: that
// of a command, and those of calls with no parent.
func sharedTraces(nodes []tree.Node) map[span.TraceID]bool {
	shared := map[span.TraceID]bool{}
	for root := range tree.Children(nodes, tree.None) {
		if n := &nodes[root]; n.Has(span.Pass) || n.IsBare() {
			shared[n.Trace] = true
		}
	}
	return shared
}

// mayShareTurn is false for the spans of two users of a service.
func (in inference) mayShareTurn(a, b *tree.Node) bool {
	return a.Trace == b.Trace || in.shared[a.Trace] || in.shared[b.Trace]
}

// askedAt returns when the call that asked for a tool began, or else when the tool did.
func (in inference) askedAt(tool *tree.Node) int64 {
	return cmp.Or(in.askers[tool.Facts().AskedBy], tool).Start
}

func supersede(tool *tree.Node) {
	tool.Demote()
	tool.Superseded = true
}

// supersedeRepeats is for a Go agent behind the proxy, where both infer each tool. The
// proxy's request was merged into the transport's, so the tools that it asked for go too.
// It returns the tools that are left.
func (in inference) supersedeRepeats() (left []*tree.Node) {
	for _, i := range in.tools {
		if tool := &in.nodes[i]; in.wasMerged(in.askers[tool.Facts().AskedBy]) {
			supersede(tool)
		} else {
			left = append(left, tool)
		}
	}
	return left
}

// wasMerged reports whether an asker, which may be nil, was merged into another asker.
func (in inference) wasMerged(asker *tree.Node) bool {
	if asker == nil || asker.Kind != work.NoCall {
		return false
	}
	outer := tree.CallAbove(in.nodes, asker)
	return outer != nil && in.askers[outer.ID] != nil
}

// supersedeTimed pairs inferred tools with the agent's own spans of them, and returns those
// that have none. An agent may know a tool by another name than its model does, so a second
// round goes by the times alone.
func (in inference) supersedeTimed(tools []*tree.Node) (left []*tree.Node) {
	timed, paired := tree.Pick(in.nodes, isTimedTool), map[int32]bool{}
	pair := func(tool *tree.Node, anyName bool) bool {
		for _, i := range in.startedDuring(tool, timed) {
			own := &in.nodes[i]
			alike := sameTool(tool.Name, own.Name) || anyName && own.End <= tool.End+tolerance.Rounding
			if alike && !paired[i] && in.mayShareTurn(tool, own) {
				paired[i] = true
				inheritCommand(own, tool)
				supersede(tool)
				return true
			}
		}
		return false
	}
	for _, anyName := range []bool{false, true} {
		left = nil
		for _, tool := range tools {
			if !pair(tool, anyName) {
				left = append(left, tool)
			}
		}
		tools = left
	}
	return left
}

// inheritCommand tells a timed tool what its arguments said, which only the proxy has seen whole.
func inheritCommand(timed, inferred *tree.Node) {
	if name := inferred.Facts().Command; name != "" || inferred.Has(span.Polls) {
		timed.EditDetail().Command = name
	}
	timed.Flags |= inferred.Flags & purposes
}

// startedDuring returns the timed tools that start when an inferred tool's own span could.
// That is as soon as the asker has, since agents start a tool while the reply still streams.
//
//	|--asker--|--inferred--|
//	|<-------------------->|<-Skew->|
func (in inference) startedDuring(tool *tree.Node, timed []int32) []int32 {
	from := func(at int64) int {
		return sort.Search(len(timed), func(i int) bool { return in.nodes[timed[i]].Start >= at })
	}
	first, end := from(in.askedAt(tool)-tolerance.Rounding), from(tool.End+tolerance.Skew+1)
	return timed[first:max(first, min(end, first+maxTimedTools))]
}

// markBatches lets the first of the tools that one reply asked for stand for them
// all. If their names differ, none can say which stage the time belongs to.
func (in inference) markBatches(tools []*tree.Node) {
	batches := map[span.Links][]*tree.Node{}
	for _, tool := range tools {
		if tool.Facts().AskedBy != 0 {
			batches[tool.Facts().Links] = append(batches[tool.Facts().Links], tool)
		}
	}
	for _, batch := range batches {
		mixed := slices.ContainsFunc(batch, func(tool *tree.Node) bool { return tool.Name != batch[0].Name })
		for at, tool := range batch {
			tool.Together, tool.CountedWithFirst = len(batch) > 1, at > 0
			if mixed {
				tool.Stage = work.Tool
			}
		}
		joinCommands(batch)
	}
}

// joinCommands names the first of a batch after all of their commands, since it has the time of them all.
func joinCommands(batch []*tree.Node) {
	var commands []string
	for _, tool := range batch {
		if name := tool.Facts().Command; name != "" && !slices.Contains(commands, name) {
			commands = append(commands, name)
		}
		if !tool.Has(span.Polls) {
			batch[0].Flags &^= span.Polls
		}
	}
	if len(batch) > 1 && len(commands) > 0 {
		batch[0].EditDetail().Command = strings.Join(commands, " && ")
	}
}
