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

// A call or a stage is work, and can hold other work back. A span in no stage may be work that
// nobody named, or may merely last while others work, as a socket does. It is taken to wait
// wherever other work seems to have set it going or let it end. That time is not its own, and
// would pin the end of the run in place:
//
//	socket   |- - - - - - - - - - - - -|     no step
//	work      |-model-|         |-model-|
//	span       |- - - |--------|- - - -|     a step as long as its tool
//	  tool            |--------|

const (
	// atOnce is how far apart the branches of one fork start.
	atOnce = int64(10 * time.Millisecond)
	// promptly is how soon one thing follows another when it was waiting for it.
	promptly = int64(50 * time.Millisecond)
	// toAct is the longest that an agent takes to act on a model's answer. If it goes on
	// later than that, it was busy with something else.
	toAct = int64(500 * time.Millisecond)
)

// step is a node as the graph sees it.
type step struct {
	start, end int64 // without the time in which it only waited
	reach      int64 // the last end in its subtree
	parent     int32
	children   []int32 // those that are steps, by start
	follows    int32   // the step that it is known to have waited for, or None
	works      bool    // it is a step at all
	asks       bool    // it is or holds a model call
	branch     bool    // it holds no work, but ran beside some; see [outline.addBranches]
	unawaited  bool    // nothing waited for its end
}

// outline is the tree of a run's steps.
type outline struct {
	nodes []tree.Node
	steps []step // one for each node, and last one for the run as a whole
	times workTimes
}

// whole returns the step of the run as a whole.
func (o *outline) whole() int32 { return int32(len(o.nodes)) }

// newOutline keeps the nodes in groups too, since the user has named them.
func newOutline(t *timeline.Timeline, groups []Group) *outline {
	o := &outline{nodes: t.Nodes, steps: make([]step, len(t.Nodes)+1), times: newWorkTimes(t.Nodes)}
	pass := o.whole()
	for i := range t.Nodes {
		n := &t.Nodes[i]
		o.steps[i] = step{
			start: n.Start, end: n.End, reach: n.End, parent: o.parentOf(n, pass), follows: tree.None,
			works: n.Stage != work.NoStage && n.TakesTime(), asks: n.Kind == work.ModelCall,
		}
		if n.Has(span.Pass) && o.steps[i].parent == o.whole() {
			pass = int32(i)
		}
	}
	o.steps[o.whole()] = step{start: t.Start, end: t.Start}
	for _, i := range slices.Concat(groups...) {
		o.steps[i].works = true
	}
	o.gather()
	o.link(t.Calls)
	o.fillGaps()
	o.relist()
	return o
}

// parentOf makes the span around a pass the parent of the roots that start in it. A command
// need not continue the trace that it is given, but the pass waits for it.
func (o *outline) parentOf(n *tree.Node, pass int32) int32 {
	switch {
	case n.Up != tree.None:
		return n.Up
	case pass != o.whole() && !n.Has(span.Pass|span.Logged) && n.Start < o.nodes[pass].End:
		return pass
	}
	return o.whole()
}

// gather lists each step's children, from the leaves up.
func (o *outline) gather() {
	for i := range slices.Backward(o.nodes) {
		st, n := &o.steps[i], &o.nodes[i]
		if !st.works {
			continue
		}
		o.sortChildren(st)
		if n.Stage == work.NoStage {
			o.addBranches(int32(i))
			if !n.Has(span.Pass) && len(st.children) > 0 {
				o.trim(st)
			}
		}
		st.reach = max(st.end, o.lastEnd(st.children))
		up := &o.steps[st.parent]
		up.works, up.asks, up.children = true, up.asks || st.asks, append(up.children, int32(i))
	}
	o.sortChildren(&o.steps[o.whole()])
}

func (o *outline) lastEnd(steps []int32) (last int64) {
	for _, i := range steps {
		last = max(last, o.steps[i].reach)
	}
	return last
}

func (o *outline) sortChildren(st *step) { slices.SortFunc(st.children, o.byStart) }

func (o *outline) byStart(a, b int32) int {
	return cmp.Or(cmp.Compare(o.steps[a].start, o.steps[b].start), cmp.Compare(a, b))
}

// addBranches makes a step of a span in no stage that forked off with some work, and did not
// merely wait. It then bounds what a faster model can save.
//
//	ends early   |---model---|          awaited   |-model-|    |-model-|
//	             |-index-|                        |---index----|
func (o *outline) addBranches(parent int32) {
	st := &o.steps[parent]
	working := st.children
	for child := range tree.Children(o.nodes, parent) {
		other := &o.steps[child]
		for len(working) > 0 && o.steps[working[0]].start < other.start-atOnce {
			working = working[1:]
		}
		if other.works || !o.nodes[child].TakesTime() || len(working) == 0 {
			continue
		}
		forked := o.steps[working[0]].start <= other.start+atOnce
		// A span around the same work that is not its parent ends with it, on either side.
		endsWithWork := anyIn(o.times.ends, other.end-promptly, other.end+promptly)
		if forked && !endsWithWork && !anyIn(o.times.starts, other.start+atOnce, other.end-1) {
			other.works, other.branch, st.children = true, true, append(st.children, child)
		}
	}
	o.sortChildren(st)
}

// trim cuts off the ends of a span in which it only waited for work outside it.
func (o *outline) trim(st *step) {
	first, last := o.steps[st.children[0]].start, o.lastEnd(st.children)
	if st.end <= first { // It only handed its context on.
		st.start, st.end = first, last
		return
	}
	// Tools wait for the reply that asks for them, however soon the span around them opens.
	if !st.asks && first > st.start && anyIn(o.times.replyEnds, st.start, first+toAct) {
		st.start = first
	}
	otherWorkBegan := anyIn(o.times.starts, last-1, st.end-1)
	endedWithOtherWork := anyIn(o.times.ends, max(last, st.end-toAct), st.end)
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
