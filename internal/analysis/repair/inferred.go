package repair

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// callID names a span within a run. Links carry no trace, since the calls that they
// join may be in different ones.
type callID = uint64

// settleInferred sorts out the tools that the transport inferred from the bytes.
// The agent's own span of a tool wins. Of those that are left, the ones that were
// asked for together count as one.
func settleInferred(nodes []tree.Node) []tree.Node {
	inferred := tree.Pick(nodes, (*tree.Node).IsInferredTool)
	if len(inferred) == 0 {
		return nodes
	}
	askers := findAskers(nodes, inferred)
	askedAt := func(tool *tree.Node) int64 { return cmp.Or(askers[tool.Facts().AskedBy], tool).Start }
	for _, i := range inferred {
		// A Go agent's transport and the proxy behind it both infer each tool.
		asker := askers[nodes[i].Facts().AskedBy]
		if asker != nil && asker.Kind == work.NoCall && tree.CallAbove(nodes, asker) != nil && askers[tree.CallAbove(nodes, asker).ID] != nil {
			supersede(&nodes[i])
		}
	}
	own := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind == work.ToolCall && !n.Has(span.Inferred) })
	match := ownTools{nodes: nodes, tools: own, claimed: map[int32]bool{}, loose: looseTraces(nodes)}
	// An agent may know a tool by another name than its model does, so the second
	// round takes any of its tools that ran in that time.
	for _, byName := range []bool{true, false} {
		for _, i := range inferred {
			if n := &nodes[i]; !n.Superseded && match.claim(n, askedAt(n), byName) {
				supersede(n)
			}
		}
	}
	groupTogether(nodes, tree.Pick(nodes, (*tree.Node).IsInferredTool))

	// A sub-agent's whole conversation lies within the tool that runs it, and its tools
	// take their time from that one.
	loops := loopsOf(nodes, inferred, askedAt)
	leaders := tree.Pick(nodes, func(n *tree.Node) bool { return n.IsInferredTool() && !n.Silent })
	return adoption{guests: leaders, hosts: leaders, fits: func(outer, inner, _ *tree.Node) bool {
		loop := loops[inner.Facts().AskedBy]
		return outer.Start < loop.Start && loop.End < outer.End && match.mayShareTurn(outer, inner)
	}}.apply(nodes)
}

// loopsOf returns, by the call that asked for a tool, the time from the first request of
// its loop to the end of the last tool.
func loopsOf(nodes []tree.Node, inferred []int32, askedAt func(*tree.Node) int64) map[callID]*interval.Interval {
	loops := map[callID]*interval.Interval{}
	for _, i := range inferred {
		tool, links := &nodes[i], nodes[i].Facts().Links
		loop := cmp.Or(loops[links.AskedBy], &interval.Interval{Start: askedAt(tool)})
		loop.End = max(loop.End, tool.End)
		loops[links.AskedBy], loops[links.AnsweredBy] = loop, loop
	}
	return loops
}

// supersede keeps an inferred tool only for its links, which still tie its turn together.
func supersede(n *tree.Node) { n.Kind, n.Stage, n.Superseded = work.NoCall, work.NoStage, true }

// findAskers returns the model calls that asked for the tools. One that is missing is nil.
func findAskers(nodes []tree.Node, inferred []int32) map[callID]*tree.Node {
	askers := map[callID]*tree.Node{}
	for _, i := range inferred {
		askers[nodes[i].Facts().AskedBy] = nil
	}
	for i := range nodes {
		if _, asked := askers[nodes[i].ID]; asked && nodes[i].ID != 0 {
			askers[nodes[i].ID] = &nodes[i]
		}
	}
	return askers
}

// looseTraces returns the traces that say nothing of which turn a span is in: that
// of a command, and those of calls with no parent.
func looseTraces(nodes []tree.Node) map[span.TraceID]bool {
	loose := map[span.TraceID]bool{}
	for root := range tree.Children(nodes, span.None) {
		if n := &nodes[root]; n.Has(span.Pass) || n.IsBare() {
			loose[n.Trace] = true
		}
	}
	return loose
}

// ownTools are the tool calls that the agent itself has timed.
type ownTools struct {
	nodes   []tree.Node
	tools   []int32 // by start
	claimed map[int32]bool
	loose   map[span.TraceID]bool
}

func (o ownTools) mayShareTurn(a, b *tree.Node) bool {
	return a.Trace == b.Trace || o.loose[a.Trace] || o.loose[b.Trace]
}

// claim looks for the agent's own span of an inferred tool. That can begin as soon
// as the asking call has, since agents start a tool while the reply still streams.
func (o ownTools) claim(inferred *tree.Node, askedAt int64, byName bool) bool {
	first := sort.Search(len(o.tools), func(i int) bool { return o.nodes[o.tools[i]].Start+rounding >= askedAt })
	for _, i := range o.tools[first:min(first+maxOwnTools, len(o.tools))] {
		tool := &o.nodes[i]
		if tool.Start > inferred.End+clockLead {
			break
		}
		alike := sameTool(inferred.Name, tool.Name) || !byName && tool.End <= inferred.End+rounding
		if alike && !o.claimed[i] && o.mayShareTurn(inferred, tool) {
			o.claimed[i] = true
			return true
		}
	}
	return false
}

const (
	// maxOwnTools bounds that search, in a service where thousands run at once.
	maxOwnTools = 4096
	// clockLead is how far the agent's clock may be ahead of the proxy's. It is less
	// than a model takes to ask for the next tool.
	clockLead = int64(100 * time.Millisecond)
)

// groupTogether lets the first of the tools that one reply asked for stand for them
// all. If their names differ, none can say which stage the time belongs to.
func groupTogether(nodes []tree.Node, inferred []int32) {
	batches := map[span.Links][]int32{}
	for _, i := range inferred {
		if links := nodes[i].Facts().Links; links.AskedBy != 0 {
			batches[links] = append(batches[links], i)
		}
	}
	for _, batch := range batches {
		mixed := slices.ContainsFunc(batch, func(i int32) bool { return nodes[i].Name != nodes[batch[0]].Name })
		for at, i := range batch {
			nodes[i].Together, nodes[i].Silent = len(batch) > 1, at > 0
			if mixed {
				nodes[i].Stage = work.Tool
			}
		}
	}
}
