package timeline

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// explainer names the owner of the time that no staged span owns.
type explainer struct {
	*Timeline
	starts    []tree.Start
	rankOf    []int32           // each node's place in starts
	open      indexSet          // by that place
	best      []int32           // the span that explains each node's time
	calls     interval.Interval // under run, from the first model call to the end of the last
	isService bool              // it has turns, and many traces that are none
}

func newExplainer(t *Timeline) *explainer {
	e := &explainer{
		Timeline: t, rankOf: make([]int32, len(t.Nodes)), open: newIndexSet(len(t.Nodes)), best: bestExplanations(t.Nodes),
	}
	noTurn := 0
	for root := range tree.Children(t.Nodes, tree.None) {
		if t.Nodes[root].Turn == tree.None {
			noTurn++
		}
	}
	e.isService = t.Command == tree.None && !t.AddsUp && len(t.Turns) > 0 && noTurn >= leastBackgroundTraces
	return e
}

// enter turns to the next lane. No span of the last is open any more.
func (e *explainer) enter(l lane) {
	e.starts, e.calls = l.starts, interval.Interval{}
	underRun := l.command != tree.None && !e.Nodes[l.command].Has(span.OneTurn)
	for place, start := range l.starts {
		e.rankOf[start.Index] = int32(place)
		if n := &e.Nodes[start.Index]; underRun && n.Kind == work.ModelCall {
			e.calls = interval.Interval{Start: cmp.Or(e.calls.Start, n.Start), End: max(e.calls.End, n.End)}
		}
	}
}

// leastBackgroundTraces is how many traces with no work it takes to tell a service's routine
// from a few spans of the agent's that have lost their context.
const leastBackgroundTraces = 10

func (e *explainer) toggle(node int32) { e.open.toggle(e.rankOf[node]) }

// explain returns the stage and the owner of a stretch in which nothing staged is open.
// Of the spans that are, it takes the one that began last: a long one in the
// background says less than what the agent has just turned to. background is true for a
// service's trace that is no turn, such as a health check.
func (e *explainer) explain(from, to int64) (stage work.Stage, owner string, background bool) {
	latest := e.open.before(int32(len(e.starts)))
	if latest == tree.None {
		return work.Idle, work.OwnerIdle, false
	}
	if n := &e.Nodes[e.starts[latest].Index]; n.Has(span.OneTurn) { // It starts with its first span, which says more.
		if before := e.open.before(latest); before != tree.None && e.Nodes[e.starts[before].Index].Turn == n.Turn {
			latest = before
		}
	}
	holder := &e.Nodes[e.best[e.starts[latest].Index]]
	owner = cmp.Or(holder.Label(), work.OwnerUnknown)
	switch {
	case to <= e.calls.Start:
		owner = work.OwnerStartUp
	case e.calls.End != 0 && from >= e.calls.End:
		owner = work.OwnerShutdown
	case holder.Has(span.Pass | span.OneTurn), holder.Has(span.Prompted) && holder.Name == names.SpanTurn:
		owner = work.OwnerUnknown
	}
	return work.Other, owner, e.isService && holder.Turn == tree.None
}

// bestExplanations returns for each node the span whose name says why it ran. That
// is itself, unless it is only a means, such as AppProcess.run inside Snapshot.track.
// A span that holds calls is no better, since it is the agent's whole loop.
func bestExplanations(nodes []tree.Node) []int32 {
	holdsWork := make([]bool, len(nodes))
	for i, n := range slices.Backward(nodes) {
		holdsWork[i] = holdsWork[i] || n.IsWork() || n.Has(span.Pass)
		if holdsWork[i] && n.Up != tree.None {
			holdsWork[n.Up] = true
		}
	}
	best, generic := make([]int32, len(nodes)), map[string]bool{}
	for i, n := range nodes {
		best[i] = int32(i)
		if n.Up == tree.None {
			continue
		}
		// The agent's span of a model call holds only that call's request, so it is no loop.
		// Repair has cleared the node's Kind in favour of the request, so this asks what was recorded.
		if holdsWork[n.Up] && nodes[n.Up].Recorded.Kind != work.ModelCall {
			continue
		}
		if _, judged := generic[n.Name]; !judged {
			generic[n.Name] = genericName.MatchString(n.Name)
		}
		if generic[n.Name] || n.Has(span.ForeignHTTP) {
			best[i] = best[n.Up]
		}
	}
	return best
}

// genericName matches the names that are made only of words for running something.
var genericName = regexp.MustCompile(`(?i)^(app|child|sub|os|process|runner|run|` +
	`execute|exec|spawn|shell|command|cmd|call|invoke|wait|sync|async|[^a-z])+$`)
