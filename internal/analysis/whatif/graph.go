package whatif

import (
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/tolerance"
)

// graph is what waited for what in a run. A step has these points, and an edge between each two:
//
//	ready       start       begun                  end
//	  |---gap-----|--queues---|--its own time--------|
//	                          |gap|-child-|gap|-child-|
//
// The gap before a step is its parent's time. So every edge is a stretch of the recorded run that
// is some step's own, or a wait for a slot, or only says that one point needs another.
type graph struct {
	*outline
	queues queues
	marks  []marks // by step
	edges  []edge
	points int
}

// marks are the points of one step.
type marks struct {
	start, begun, end point
	// done is when those after it may go on: it has ended, and so has all that it had waited for.
	// The two differ only for a step that a change starts sooner.
	done  point
	whole point // it is done, and so is all below it
	gap   int   // the edge into start
}

// edge says that one point came some time after another.
type edge struct {
	from, to     point
	owner        int32 // the step whose own time that was
	since, until int64
	queue        queueKind // that the owner waits in here, in place of any time
}

// anchor is a point with its recorded time.
type anchor struct {
	point point
	at    int64
}

func newGraph(t *timeline.Timeline, groups []Group) *graph {
	g := &graph{outline: newOutline(t, groups), queues: findQueues(t)}
	g.marks = make([]marks, len(g.steps))
	for i := range g.steps {
		if g.steps[i].works || int32(i) == g.whole() {
			g.marks[i] = marks{start: g.newPoint(), begun: g.newPoint(), end: g.newPoint(), done: g.newPoint(),
				whole: g.newPoint()}
		}
	}
	for i := range g.whole() {
		if g.steps[i].works {
			g.addQueues(i)
			g.addInside(i)
		}
	}
	if t.AddsUp {
		g.addInTurn(g.whole())
	} else {
		g.addInside(g.whole())
	}
	return g
}

func (g *graph) newPoint() point {
	g.points++
	return point(g.points - 1)
}

// needs says that a point comes no sooner than some others.
func (g *graph) needs(to point, from ...point) {
	for _, p := range from {
		g.edges = append(g.edges, edge{from: p, to: to, owner: g.whole()})
	}
}

// takes says that a point came at a recorded time, after an anchor and some of owner's own time.
func (g *graph) takes(to anchor, from anchor, owner int32) {
	g.edges = append(g.edges, edge{from: from.point, to: to.point, owner: owner, since: from.at, until: to.at})
}

// begun returns the point at which a step had left its queues.
func (g *graph) begun(i int32) anchor {
	return anchor{g.marks[i].begun, min(g.steps[i].start+g.queues.waited(i), g.steps[i].end)}
}

func (g *graph) addQueues(i int32) {
	m := g.marks[i]
	if !g.nodes[i].IsWork() {
		g.needs(m.begun, m.start)
		return
	}
	sent := g.newPoint()
	g.edges = append(g.edges,
		edge{from: m.start, to: sent, owner: i, queue: inClient}, edge{from: sent, to: m.begun, owner: i, queue: atServer})
}

// join returns a point that needs all of some endings.
func (g *graph) join(endings []ending) (joined anchor) {
	joined.point = g.newPoint()
	for _, e := range endings {
		from := g.marks[e.child].done
		if e.whole {
			from = g.marks[e.child].whole
		}
		g.needs(joined.point, from)
		joined.at = max(joined.at, e.at)
	}
	return joined
}

// addInside adds the edges from where a step has begun, through its children, to its end.
func (g *graph) addInside(parent int32) {
	st, own := &g.steps[parent], g.marks[parent]
	order, fork := newOrder(g.outline, st.children), g.begun(parent)
	// The parent waited for all that ended before it did. Clocks can put a child's end a moment later.
	closed := st.end + min(tolerance.Rounding-1, tolerance.LateEnd(st.end-st.start))
	var awaited []ending
	for _, e := range order.coming {
		if e.at <= closed {
			awaited = append(awaited, e)
		}
	}
	for _, child := range st.children {
		after, during := order.start(child)
		if len(after) > 0 {
			fork = g.join(after)
		}
		before := g.steps[child].follows
		_, linked := order.started[before]
		switch {
		case linked && before != child:
			g.addStart(child, anchor{g.marks[before].done, g.steps[before].end}, parent)
		case during != tree.None: // Agents start a tool as soon as the reply has named it.
			g.addStart(child, g.begun(during), during)
		default:
			g.addStart(child, fork, parent)
		}
	}
	last := g.begun(parent)
	if len(awaited) > 0 {
		last = g.join(awaited)
	}
	g.takes(anchor{own.end, st.end}, last, parent)
	g.needs(own.done, own.end)
	g.needs(own.whole, own.done)
}

// addStart adds the edges that tie a child to what it waited for, and to its parent.
func (g *graph) addStart(child int32, ready anchor, gapOwner int32) {
	m := &g.marks[child]
	m.gap = len(g.edges)
	g.takes(anchor{m.start, g.steps[child].start}, ready, gapOwner)
	g.needs(m.done, ready.point)
	g.needs(g.marks[g.steps[child].parent].whole, m.whole)
}

// addInTurn is for sessions that ran apart and whose times add up. It lays them end to end.
func (g *graph) addInTurn(parent int32) {
	last := g.marks[parent].begun
	for _, child := range g.steps[parent].children {
		g.addStart(child, anchor{last, g.steps[child].start}, parent)
		last = g.marks[child].whole
	}
}
