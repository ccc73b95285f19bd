package timeline

import (
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// A bucket collects time: one for each phase of the wire, then one for each stage.
const (
	phaseBuckets = int8(names.Unphased) + 1
	bucketCount  = phaseBuckets + int8(names.Idle) + 1
)

func stageBucket(stage names.Stage) int8 { return phaseBuckets + int8(stage) }

// What can happen in the sweep, beside a node starting to fill a bucket.
const (
	stopsOwning int8 = -1 - iota
	spanCloses
	spanOpens
)

// shareTime gives each instant in equal parts to the staged spans that own it.
func (t *Timeline) shareTime(starts []span.Keyed, sleeps backoffs) {
	var (
		time      [bucketCount]float64
		owners    [bucketCount]int
		allOwners int
		filling   = make([]int8, len(t.Nodes)) // each node's bucket plus 1, or 0
		open      = newIndexSet(len(t.Nodes))
		others    = newUnclaimed(t)
		end       = t.Start
	)
	owning := newFrontier(t.Nodes, func(node int32, delta int) {
		owners[filling[node]-1] += delta
		allOwners += delta
	})
	sweep(starts, t.ownership(sleeps), func(m moment) {
		n := &t.Nodes[m.node]
		if m.what == spanOpens || m.what == spanCloses {
			open.toggle(m.node)
			return
		}
		if filling[m.node] != 0 {
			owning.move(m.node, -1)
		}
		if filling[m.node] = m.what + 1; m.what != stopsOwning {
			owning.move(m.node, +1)
		} else {
			others.lastOwner = n
		}
	}, func(now, next int64) {
		end = next
		length := float64(next - now)
		if allOwners > 0 {
			each := length / float64(allOwners)
			for bucket := range owners {
				time[bucket] += each * float64(owners[bucket])
			}
		} else if innermost := open.before(int32(len(t.Nodes))); innermost != span.None {
			time[stageBucket(names.Other)] += length
			others.add(&t.Nodes[innermost], now, next)
		} else {
			time[stageBucket(names.Idle)] += length
		}
	})
	others.finish()
	t.Rows = t.tabulate(time, end-t.Start)
}

// ownership lists when a node starts and stops filling a bucket. A span that
// is staged from end to end needs no moments for being open: while it is, it or
// a span below it owns the time.
func (t *Timeline) ownership(sleeps backoffs) lister {
	var stretches []span.Stretch
	return func(node int32, moments []moment) []moment {
		n := &t.Nodes[node]
		if woke, slept := sleeps[node]; slept {
			moments = append(moments, moment{n.End, node, int8(names.Backoff)}, moment{woke, node, stopsOwning})
		}
		if n.Stage == names.NoStage || n.End != n.Closes() || n.End == n.Start {
			moments = append(moments, moment{n.Start, node, spanOpens}, moment{n.Closes(), node, spanCloses})
		}
		if n.Stage == names.NoStage || n.End == n.Start {
			return moments
		}
		if n.Stage == names.Wire {
			stretches = n.Stretches(stretches[:0])
			for _, s := range stretches {
				moments = append(moments, moment{s.Start, node, int8(s.Phase)})
			}
		} else {
			moments = append(moments, moment{n.Start, node, stageBucket(n.Stage)})
		}
		return append(moments, moment{n.End, node, stopsOwning})
	}
}
