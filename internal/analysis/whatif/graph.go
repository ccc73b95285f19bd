package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

const (
	// promptly is how soon one thing follows another when it was waiting for it.
	promptly = int64(100 * time.Millisecond)
	// afterSideCall is the longest that an agent takes to act on a side call's answer.
	// If it goes on later than that, it was busy with something else.
	afterSideCall = int64(500 * time.Millisecond)
)

// step is a node as the replay sees it. No change alters that.
type step struct {
	start, end int64 // of a span in no stage, after [graph.trim]
	reach      int64 // the last end in its subtree
	parent     int32
	children   []int32 // those that hold work, by start
	follows    int32   // the step that it is known to have waited for, or None
	works      bool    // it is or holds a call or a stage
	asks       bool    // it is or holds a model call
	branch     bool    // it holds no work, but ran beside some; see [graph.addBranches]
	unawaited  bool    // nothing waited for its end
}

// graph is what depends on what in a run.
//
// Only calls and stages hold others back. A span that merely lasts while they work,
// such as a watcher or a socket, is left out: its length is not its own, and it
// would pin the run's end in place.
//
//	socket   |------------------------|    left out
//	work      |-model-|-tool-|-model-|
type graph struct {
	nodes []tree.Node
	steps []step // one for each node, and last one for the run as a whole
}

// whole returns the step of the run as a whole.
func (g *graph) whole() int32 { return int32(len(g.nodes)) }

// newGraph keeps the nodes in groups too, since the user has named them.
func newGraph(t *timeline.Timeline, groups []Group) *graph {
	g := &graph{nodes: t.Nodes, steps: make([]step, len(t.Nodes)+1)}
	for i, n := range t.Nodes {
		g.steps[i] = step{
			start: n.Start, end: n.End, reach: n.End, parent: g.parentOf(int32(i)), follows: tree.None,
			works: n.Stage != work.NoStage && n.TakesTime(), asks: n.Kind == work.ModelCall,
		}
	}
	g.steps[g.whole()] = step{start: t.Start, end: t.Start}
	for _, group := range groups {
		for _, i := range group {
			g.steps[i].works = true
		}
	}
	g.gather()
	g.link(t.Calls)
	return g
}

// parentOf makes the span around a whole pass the parent of the other roots. A
// command need not continue the trace that it is given, but the pass waits for it.
func (g *graph) parentOf(i int32) int32 {
	switch {
	case g.nodes[i].Up != tree.None:
		return g.nodes[i].Up
	case i > 0 && g.nodes[0].Has(span.Pass):
		return 0
	}
	return g.whole()
}

// gather lists each step's children, from the leaves up.
func (g *graph) gather() {
	times := newWorkTimes(g.nodes)
	for i := range slices.Backward(g.nodes) {
		st := &g.steps[i]
		if !st.works {
			continue
		}
		g.sortChildren(st)
		if n := &g.nodes[i]; n.Stage == work.NoStage && !n.Has(span.Pass) && len(st.children) > 0 {
			g.trim(st, times)
		}
		if g.nodes[i].Stage == work.NoStage {
			g.addBranches(int32(i))
		}
		st.reach = st.end
		for _, child := range st.children {
			st.reach = max(st.reach, g.steps[child].reach)
		}
		up := &g.steps[st.parent]
		up.works, up.asks, up.children = true, up.asks || st.asks, append(up.children, int32(i))
	}
	g.sortChildren(&g.steps[g.whole()])
}

func (g *graph) sortChildren(st *step) {
	slices.SortFunc(st.children, func(a, b int32) int {
		return cmp.Or(cmp.Compare(g.steps[a].start, g.steps[b].start), cmp.Compare(a, b))
	})
}

// addBranches keeps a span in no stage that began together with some work and had a
// length of its own: it ended well before that work, or the next step waited for it.
// It then bounds what a faster model can save.
//
//	ends early   |---model---|          awaited   |-model-|    |-model-|
//	             |-index-|                        |---index----|
func (g *graph) addBranches(parent int32) {
	st := &g.steps[parent]
	working := st.children
	for child := range tree.Children(g.nodes, parent) {
		other := &g.steps[child]
		together := (other.end - other.start) / 100 // Starts that are this close are one fork.
		for len(working) > 0 && g.steps[working[0]].start < other.start-together {
			working = working[1:]
		}
		if other.works || !g.nodes[child].TakesTime() || len(working) == 0 {
			continue
		}
		first := &g.steps[working[0]]
		early := other.end < first.end-(first.end-first.start)/20
		outlasts := other.end > first.end+promptly/2
		awaited := outlasts && len(working) > 1 && isPromptly(other.end, g.steps[working[1]].start)
		if first.start <= other.start+together && (early || awaited) {
			other.works, other.branch, st.children = true, true, append(st.children, child)
		}
	}
	g.sortChildren(st)
}

func isPromptly(end, start int64) bool { return end <= start && start-end <= promptly }

// trim cuts off the ends of a span in which it only waited for work outside it. Left on,
// they would keep their length however fast that work became.
//
//	outside   |--model--|        |--model--|
//	span      |- - - - -|--------|- - - - -|
//	  tool              |--------|
func (g *graph) trim(st *step, times workTimes) {
	first, last := g.steps[st.children[0]].start, int64(0)
	for _, child := range st.children {
		last = max(last, g.steps[child].reach)
	}
	// Codex opens the span around its tools when the reply begins that will ask for them.
	if !st.asks && first > st.start && anyIn(times.replyEnds, st.start, first+promptly) {
		st.start = first
	}
	otherWorkBegan := anyIn(times.starts, last-1, st.end-1)
	endedWithOtherWork := anyIn(times.ends, max(last, st.end-promptly), st.end)
	if last < st.end && (otherWorkBegan || endedWithOtherWork) {
		st.end = last
	}
}

// workTimes are the starts and ends of a run's calls and stages, each in order.
type workTimes struct{ starts, ends, replyEnds []int64 }

func newWorkTimes(nodes []tree.Node) (w workTimes) {
	for i := range nodes {
		n := &nodes[i]
		if n.Stage != work.NoStage {
			w.starts, w.ends = append(w.starts, n.Start), append(w.ends, n.End)
		}
		if n.Kind == work.ModelCall {
			w.replyEnds = append(w.replyEnds, n.End)
		}
	}
	slices.Sort(w.starts)
	slices.Sort(w.ends)
	slices.Sort(w.replyEnds)
	return w
}

// anyIn reports whether any of times is after from, and no later than to.
func anyIn(times []int64, from, to int64) bool {
	at, _ := slices.BinarySearch(times, from+1)
	return at < len(times) && times[at] <= to
}
