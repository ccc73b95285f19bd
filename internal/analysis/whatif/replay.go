package whatif

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// replay lays a run out again after a change. A step starts as long after what it
// followed as it did before, and a parent ends as long after its children.
//
//	recorded       |----model----|  |-tool-|  |----model----|
//	half the wire  |-model-|  |-tool-|  |-model-|
type replay struct {
	*graph
	plans []plan // by step
}

// plan is where the replay puts one step.
type plan struct {
	scaling
	group    int32 // from 1, if it is to overlap with others
	position int32 // the same for siblings that are as far along their branches
	queue    int64 // its wait for a limiter's slot
	offset   int64 // from its parent's start to its own
	length   int64 // from its start to its end, with the queue
	reach    int64 // from its start to the last end in its subtree
	placed   bool  // in this round of layOutAll
}

func newReplay(t *timeline.Timeline, g *graph, change Change) *replay {
	r := &replay{graph: g, plans: make([]plan, len(g.steps))}
	ts := newTimeScale(t, change.Owners)
	r.plans[r.whole()].scaling = scaling{1, ts}
	ownFactors, watched := map[int]float64{}, map[string]bool{} // The time scale has the processes that were watched.
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Has(span.Process) && !n.Has(span.Unawaited) {
			watched[n.Name] = true
		}
	}
	for i, owner := range t.OwnerNames() {
		if factor, scaled := change.Owners[owner]; scaled {
			ownFactors[i] = factor
		} else if name := timeline.CommandOf(&t.Nodes[i]); name != "" && t.Nodes[i].Stage != work.Wait && !watched[name] {
			ownFactors[i] = processFactor(change.Owners, name)
		}
	}
	for i, n := range g.nodes {
		// A span in no stage is part of whatever holds it.
		p := r.plans[g.steps[i].parent].scaling
		if n.Stage != work.NoStage {
			p = scaling{factorOf(change.Scale, n.Stage) * factorOf(ownFactors, i), ts}
		}
		if n.Stage == work.Wire {
			p.timeScale = nil // No process holds up a reply.
		}
		if n.Has(span.HoldsBackoff) {
			p.factor = 1 // Most of it is the client's own sleep.
		}
		r.plans[i].scaling = p
	}
	for i, group := range change.Overlap {
		r.markGroup(group, int32(i+1))
	}
	r.honourLimiters()
	return r
}

// wall returns the length of the run as it was laid out.
func (r *replay) wall() time.Duration { return time.Duration(r.plans[r.whole()].reach) }

// markGroup puts a group's number on its members. Members that each have a wrapper
// span move with their wrappers, which are the siblings.
func (r *replay) markGroup(group Group, number int32) {
	first, last := slices.Min(group), slices.Max(group)
	for _, i := range group {
		for r.plans[i].group != number {
			r.plans[i].group = number
			up := r.nodes[i].Up
			if up == tree.None || up <= first && last <= r.nodes[up].Last {
				break
			}
			i = up
		}
	}
}

// layOutAll places every step, from the leaves up.
func (r *replay) layOutAll() {
	for i := range r.plans {
		r.plans[i].placed = false
	}
	for i := range slices.Backward(r.nodes) {
		if r.steps[i].works {
			r.layOut(int32(i), r.queuedBefore(int32(i)))
		}
	}
	r.layOut(r.whole(), 0)
}

// layOut places the children of a step, which gives its length. queued is the part
// at its start that the replay works out anew.
func (r *replay) layOut(parent int32, queued int64) {
	st, own := &r.steps[parent], &r.plans[parent]
	order := newSiblings(r, st.children, st.start+queued, own)
	own.reach = 0
	var groupStarts map[int32]int64
	for _, child := range st.children {
		p := &r.plans[child]
		offset, started := groupStarts[p.group]
		if !started {
			offset = order.start(child)
		}
		if p.group != 0 && !started {
			if groupStarts == nil {
				groupStarts = map[int32]int64{}
			}
			groupStarts[p.group] = offset
		}
		p.offset, p.placed, p.position = offset, true, order.position
		own.reach = min(max(own.reach, offset+p.reach), maxLength)
	}
	// Clocks can put a child's end a moment after that of the parent that waited for it.
	slop := min(tolerance.Rounding-1, tolerance.LateEnd(st.end-st.start))
	own.length = min(order.end(st.end, slop), maxLength)
	own.reach = max(own.reach, own.length)
}

// starts returns each step's new start, from that of the run.
func (r *replay) starts() []int64 {
	starts := make([]int64, len(r.steps))
	for i := range r.nodes {
		starts[i] = starts[r.steps[i].parent] + r.plans[i].offset
	}
	return starts
}

// spans returns the run as it was laid out.
func (r *replay) spans() (spans []*span.Span) {
	origin := r.steps[r.whole()].start
	for i, start := range r.starts()[:len(r.nodes)] {
		n, st := &r.nodes[i], &r.steps[i]
		if !st.works {
			continue
		}
		// All go in one trace. They keep what shows a retry, so that its backoff is still wire.
		s := &span.Span{
			ID: uint64(i + 1), Start: origin + start, End: origin + start + r.plans[i].length, Name: n.Name, Detail: n.Detail,
			Stage: n.Stage, Kind: n.Kind, Flags: n.Flags & (span.Failed | span.Measured | span.Inferred | span.Polls),
		}
		if st.parent != r.whole() {
			s.Parent = uint64(st.parent + 1)
		}
		spans = append(spans, s)
	}
	return spans
}
