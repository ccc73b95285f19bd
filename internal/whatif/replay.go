package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// replay lays a run out again after a change.
//
// Spans carry order, not dependencies, so this is the model: a span starts as
// long after the siblings that it followed as it did before, and a parent ends
// as long after its children.
type replay struct {
	nodes []span.Node
	plans []plan
	wall  int64
}

// plan is what the replay knows of one node.
type plan struct {
	factor float64
	group  int32 // from 1
	step   int32 // the same for siblings that are as far along their branches
	staged bool  // it is or holds a staged span
	placed bool
	echo   bool // it only waits for a sibling
	// reach is the last end in the subtree, as recorded.
	reach int64
	// These are new: the offset from the parent's start, and the others from the node's.
	offset, length, newReach int64
}

func newReplay(nodes []span.Node, change Change) *replay {
	r := &replay{nodes: nodes, plans: make([]plan, len(nodes))}
	if len(nodes) == 0 {
		return r
	}
	for i, n := range nodes {
		p := &r.plans[i]
		p.factor, p.reach, p.staged = 1, n.End, n.Stage != names.NoStage
		if factor, ok := change.Scale[n.Stage]; ok {
			p.factor = factor
		} else if !p.staged && n.Up != span.None {
			p.factor = r.plans[n.Up].factor
		}
	}
	for i, group := range change.Overlap {
		r.mark(group, int32(i+1))
	}
	for i, n := range slices.Backward(nodes) {
		p := &r.plans[i]
		p.length, p.newReach = r.layOut(int32(i), n.Start, n.End, p.factor)
		if parent := r.parent(int32(i)); parent != span.None {
			up := &r.plans[parent]
			up.reach, up.staged = max(up.reach, p.reach), up.staged || p.staged
		}
	}
	_, r.wall = r.layOut(span.None, nodes[0].Start, nodes[0].Start, 1)
	return r
}

// parent makes the span around a whole pass the parent of the other roots. A
// command need not continue the trace that it is given, but the pass waits for it.
func (r *replay) parent(i int32) int32 {
	if r.nodes[i].Up == span.None && i > 0 && r.nodes[0].Pass > 0 {
		return 0
	}
	return r.nodes[i].Up
}

func (r *replay) children(parent int32) []int32 {
	children := slices.Collect(span.Children(r.nodes, parent))
	switch {
	case r.nodes[0].Pass == 0 || parent > 0:
	case parent == span.None:
		children = children[:1]
	default:
		children = append(children, slices.Collect(span.Children(r.nodes, span.None))[1:]...)
		slices.SortStableFunc(children, func(a, b int32) int { return cmp.Compare(r.nodes[a].Start, r.nodes[b].Start) })
	}
	return children
}

// mark puts a group's number on its members. Members that each have a wrapper
// span move with their wrappers, which are the siblings.
func (r *replay) mark(group Group, number int32) {
	first, last := slices.Min(group), slices.Max(group)
	for _, i := range group {
		for r.plans[i].group != number {
			r.plans[i].group = number
			up := r.nodes[i].Up
			if up == span.None || up <= first && last <= r.nodes[up].Last {
				break
			}
			i = up
		}
	}
}

// layOut places the children of a parent, and returns its new length and reach.
func (r *replay) layOut(parent int32, start, end int64, factor float64) (length, reach int64) {
	children := r.withoutEchoes(r.children(parent))
	order := newSiblings(r, children, start, factor)
	var groupStarts map[int32]int64
	for _, child := range children {
		p := &r.plans[child]
		var started bool
		if p.offset, started = groupStarts[p.group]; !started {
			p.offset = order.start(child)
		}
		if p.group != 0 && !started {
			if groupStarts == nil {
				groupStarts = map[int32]int64{}
			}
			groupStarts[p.group] = p.offset
		}
		p.placed, p.step, reach = true, order.step, max(reach, p.offset+p.newReach)
	}
	// Clocks can put a child's end a moment after that of the parent that waited for it.
	length = order.end(end, min(int64(time.Millisecond)-1, (end-start)/100))
	return length, max(reach, length)
}

// coincidence is how close two times are when one span is waiting for another.
const coincidence = int64(2 * time.Millisecond)

// withoutEchoes drops the spans in no stage that just accompany a staged sibling:
// those that end with it, and those that come and go while it runs. Their
// lengths are not their own, and would pin the parent's end.
func (r *replay) withoutEchoes(children []int32) []int32 {
	staged := slices.DeleteFunc(slices.Clone(children), func(i int32) bool { return !r.plans[i].staged })
	if len(staged) == len(children) {
		return children
	}
	reaches := make([]int64, len(staged))
	for at, i := range staged {
		reaches[at] = r.plans[i].reach
	}
	slices.Sort(reaches)
	var running, runningSince int64
	return slices.DeleteFunc(children, func(i int32) bool {
		n, p := &r.nodes[i], &r.plans[i]
		for ; len(staged) > 0 && r.nodes[staged[0]].Start < n.Start; staged = staged[1:] {
			if reach := r.plans[staged[0]].reach; reach > running {
				running, runningSince = reach, r.nodes[staged[0]].Start
			}
		}
		// One that starts about when the staged sibling does is a branch of the same fork.
		inPassing := p.reach <= running && n.Start-runningSince > max(coincidence, (p.reach-n.Start)/4)
		near, _ := slices.BinarySearch(reaches, p.reach-coincidence)
		p.echo = !p.staged && p.group == 0 &&
			(inPassing || near < len(reaches) && reaches[near] <= p.reach+coincidence)
		return p.echo
	})
}

// spans returns the run as it was laid out.
func (r *replay) spans() (spans []*span.Span) {
	placed := make([]span.Span, len(r.nodes))
	for i := 0; i < len(r.nodes); i++ {
		n, p, s := &r.nodes[i], &r.plans[i], &placed[i]
		if p.echo {
			i = int(n.Last)
			continue
		}
		*s = *n.Span
		s.Start, s.Stage, s.Kind = r.nodes[0].Start+p.offset, n.Stage, n.Kind
		if parent := r.parent(int32(i)); parent != span.None {
			up := &placed[parent]
			s.Trace, s.Parent, s.Start = up.Trace, up.ID, up.Start+p.offset
		}
		s.ID, s.End = uint64(i+1), s.Start+p.length
		s.Flags &= span.Failed | span.Measured
		spans = append(spans, s)
	}
	return spans
}
