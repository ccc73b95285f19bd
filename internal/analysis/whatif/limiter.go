package whatif

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// maxLayouts bounds the rounds in which the waits for a limiter settle.
const maxLayouts = 12

// slotsOf returns the size of the limiter in which a node took a slot, or 0. A call
// inside one that has a slot shares it.
func (r *replay) slotsOf(i int32) int64 {
	n := &r.nodes[i]
	if n.Kind == work.NoCall || !r.steps[i].works {
		return 0
	}
	if outer := tree.CallAbove(r.nodes, n); outer != nil && outer.Facts().Slots.Known() {
		return 0
	}
	return n.Facts().Slots.N()
}

// queuedBefore returns how long a node waited for a limiter in the real run.
func (r *replay) queuedBefore(i int32) int64 {
	if r.slotsOf(i) == 0 {
		return 0
	}
	return min(r.nodes[i].Facts().Phases[work.Queue].N(), int64(r.nodes[i].Length()))
}

// honourLimiters lays the run out with each call waiting for a slot of its limiter.
// The waits move later calls, which changes their waits, so it goes round until none changes.
//
//	slot 1   |----a----|-c-|     c was queued, so it gains if a or b is faster
//	slot 2   |-----b-----|
func (r *replay) honourLimiters() {
	bySize := map[int64][]int32{} // Limiters of one size are taken to be the same one.
	for i := range r.nodes {
		if slots := r.slotsOf(int32(i)); slots > 0 {
			bySize[slots] = append(bySize[slots], int32(i))
		}
	}
	r.layOutAll()
	for range maxLayouts {
		starts, changed := r.starts(), false
		for slots, calls := range bySize {
			changed = r.serve(calls, starts, slots) || changed
		}
		if !changed {
			return
		}
		r.layOutAll()
	}
}

// serve gives calls the slots in the order in which they arrive, and reports whether
// any wait has changed.
func (r *replay) serve(calls []int32, starts []int64, slots int64) (changed bool) {
	slices.SortFunc(calls, func(a, b int32) int {
		return cmp.Or(cmp.Compare(starts[a], starts[b]),
			cmp.Compare(r.nodes[a].Start+r.queuedBefore(a), r.nodes[b].Start+r.queuedBefore(b)), cmp.Compare(a, b))
	})
	var busyUntil []int64 // of each slot that is taken, the soonest first
	for _, call := range calls {
		p, served := &r.plans[call], starts[call]
		for len(busyUntil) > 0 && (busyUntil[0] <= served || int64(len(busyUntil)) >= slots) {
			served, busyUntil = max(served, busyUntil[0]), busyUntil[1:]
		}
		done := served + p.length - p.queue
		at, _ := slices.BinarySearch(busyUntil, done)
		busyUntil = slices.Insert(busyUntil, at, done)
		changed = changed || p.queue != served-starts[call]
		p.queue = served - starts[call]
	}
	return changed
}
