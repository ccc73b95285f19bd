package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A bucket collects time: one for each phase of the wire, then one for each stage.
const (
	phaseBuckets = int8(work.Unphased) + 1
	bucketCount  = phaseBuckets + int8(work.Idle) + 1
)

func stageBucket(stage work.Stage) int8 { return phaseBuckets + int8(stage) }

// What can happen in the sweep of stages. From 0 up, a node starts to fill that bucket.
const (
	stopsFilling int8 = -1 - iota
	spanCloses
	spanOpens
)

// The ranks of the spans that can own an instant. Only those of the first rank that has any do.
// So a person's wait counts where it held the agent up, and not beside other work.
const (
	measuredWork = iota
	personsWait
	inferredWork // an upper bound
	polling      // it waits for work that may itself be seen
	stopped
	rankCount
)

func rankOf(n *tree.Node) int {
	switch {
	case n.Stage == work.Idle:
		return stopped
	case n.Stage == work.Wait:
		return personsWait
	case n.Has(span.Polls):
		return polling
	case n.Has(span.Inferred):
		return inferredWork
	}
	return measuredWork
}

// tier is the innermost staged spans of one rank.
type tier struct {
	buckets [bucketCount]int // how many fill each
	count   int
	// clock is the time that a span would own had it been in the tier since the run
	// began. A span's share is the difference between two readings.
	clock float64
}

// sharing is the state of the sweep that shares the time out.
type sharing struct {
	*Timeline
	// An inferred tool is under no measured span for sure, and so takes no time from one.
	measured, inferred *frontier
	tiers              [rankCount]tier
	ranks              []turnRanks
	filling            []int8 // each node's bucket plus 1, or 0
	time               [bucketCount]float64
	turns              []turnTally
	ledger             *ledger
	explainer          *explainer
	inOther            func(Gap)
	lastEnded          string // the stage or call
}

// shareTime gives each instant in equal parts to the staged spans that own it: those
// that are open, and have no staged span open below them.
func (t *Timeline) shareTime() {
	gaps := gapFinder{Timeline: t}
	s := t.sweepShares(gaps.extend)
	gaps.close()
	t.Rows = t.tabulate(s.time)
	t.Owners = s.ledger.close()
	for i := range s.turns {
		s.turns[i].close(&t.Turns[i])
	}
}

// OtherTime returns when an owner held time in "other". It sweeps the run again.
func (t *Timeline) OtherTime(owner string) interval.Set {
	var held []interval.Interval
	t.sweepShares(func(gap Gap) {
		if gap.Inside == owner {
			held = append(held, interval.Interval{Start: t.Start + int64(gap.At), End: t.Start + int64(gap.At+gap.Length)})
		}
	})
	return interval.Union(held)
}

// sweepShares changes nothing in the timeline. It tells inOther of each piece of "other".
func (t *Timeline) sweepShares(inOther func(Gap)) *sharing {
	s := &sharing{
		Timeline: t, filling: make([]int8, len(t.Nodes)), turns: make([]turnTally, len(t.Turns)),
		ledger: newLedger(t), explainer: newExplainer(t), inOther: inOther, ranks: make([]turnRanks, len(t.Turns)),
	}
	s.measured, s.inferred = newFrontier(t.Nodes, s.own), newFrontier(t.Nodes, s.own)
	list := t.ownership()
	for _, lane := range t.lanes {
		s.explainer.enter(lane)
		sweep(lane.starts, list, s.happen, s.settle)
	}
	if t.AddsUp {
		idle := &s.time[stageBucket(work.Idle)]
		*idle = 0
		var busy float64
		for _, length := range s.time {
			busy += length
		}
		*idle = max(float64(t.End-t.Start)-busy, 0)
		s.ledger.account(work.Idle, work.OwnerIdle).time = *idle
	}
	return s
}

// own notes that a node begins (delta +1) or ceases (-1) to own time.
func (s *sharing) own(node int32, delta int) {
	s.enterRank(node, delta)
	if n := &s.Nodes[node]; n.Turn != tree.None {
		s.turns[n.Turn].move(n, delta)
	}
}

func (s *sharing) happen(m moment) {
	n := &s.Nodes[m.node]
	if n.Has(span.Process) {
		s.ledger.runProcess(n, m.what == spanOpens)
		return
	}
	if n.Turn != tree.None {
		s.turns[n.Turn].advance(&s.Turns[n.Turn], m.at)
	}
	if m.what == spanOpens || m.what == spanCloses {
		s.explainer.toggle(m.node)
		if n.Turn != tree.None {
			s.turns[n.Turn].openSpan(m.what == spanOpens)
		}
		return
	}

	open := s.measured
	if n.Has(span.Inferred) {
		open = s.inferred
	}
	if s.filling[m.node] != 0 {
		open.move(m.node, -1)
	}
	if m.what == stopsFilling {
		s.filling[m.node], s.lastEnded = 0, n.Label()
		return
	}
	s.filling[m.node] = m.what + 1
	open.move(m.node, +1)
}

// settle shares out the time from now until the next thing happens.
func (s *sharing) settle(now, next int64) {
	length := float64(next - now)
	tier := &s.tiers[0]
	for rank := 1; rank < rankCount && tier.count == 0; rank++ {
		tier = &s.tiers[rank]
	}
	if tier.count > 0 {
		each := length / float64(tier.count)
		for bucket := range tier.buckets {
			s.time[bucket] += each * float64(tier.buckets[bucket])
		}
		tier.clock += each
		s.ledger.noteProcesses(tier, each)
		return
	}
	stage, owner, background := s.explainer.explain(now, next)
	s.time[stageBucket(stage)] += length
	s.ledger.addUnstaged(stage, owner, length)
	if stage == work.Other {
		s.inOther(Gap{
			At: time.Duration(now - s.Start), Length: time.Duration(next - now),
			Inside: owner, After: s.lastEnded, background: background,
		})
	}
}

// ownership lists when a node starts and stops filling a bucket. A span that
// is staged from end to end needs no moments for being open: while it is, it or
// a span below it owns the time.
func (t *Timeline) ownership() lister {
	var stretches []tree.Stretch
	return func(node int32, moments []moment) []moment {
		n := &t.Nodes[node]
		if n.Has(span.Process) && !n.Has(span.Unawaited) && n.Start < t.End && n.End > t.Start {
			return append(moments, moment{max(n.Start, t.Start), node, spanOpens}, moment{min(n.End, t.End), node, spanCloses})
		}
		if !n.TakesTime() {
			return moments
		}
		// The sleep after a failed attempt stands in the tree where that attempt does.
		if woke, slept := t.backoffs[node]; slept {
			moments = append(moments, moment{n.End, node, int8(work.Backoff)}, moment{woke, node, stopsFilling})
		}
		if n.Stage == work.NoStage || n.End != n.OpenUntil() || n.End == n.Start {
			moments = append(moments, moment{n.Start, node, spanOpens}, moment{n.OpenUntil(), node, spanCloses})
		}
		if n.Stage == work.NoStage || n.End == n.Start {
			return moments
		}
		if n.Stage == work.Wire {
			stretches = n.Stretches(stretches[:0])
			for _, s := range stretches {
				moments = append(moments, moment{s.Start, node, int8(s.Phase)})
			}
		} else {
			moments = append(moments, moment{n.Start, node, stageBucket(n.Stage)})
		}
		return append(moments, moment{n.End, node, stopsFilling})
	}
}
