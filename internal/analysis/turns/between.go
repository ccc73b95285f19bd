package turns

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// addBetween adds a node for each stretch that no span has, and whose owner is known all the same.
//
//	work     |model|tool|model|            |model|             |model|
//	turns    |-------------------0---------------|             |--1--|
//	added                     |(background)|     |--(person)---|
func (f *finder) addBetween(turns []Turn) []tree.Node {
	var added []tree.Node
	part := func(parent, turn int32, owner string, during interval.Interval) *tree.Node {
		added = append(added, tree.NewPart(f.nodes, parent, owner, during))
		added[len(added)-1].Turn = turn
		return &added[len(added)-1]
	}
	for _, w := range f.waits {
		n := part(f.root, f.nodes[w.piece.steps[0]].Turn, work.OwnerBackground, w.Interval)
		n.Flags, n.Detail.Command = span.Polls, cmp.Or(w.what, work.UnnamedWork)
	}
	for i, turn := range turns {
		if turn.Joined && f.root == tree.None { // No span is open between its calls, and yet it goes on.
			n := part(tree.None, int32(i), "", turn.Interval)
			n.Trace, n.Flags = f.nodes[turn.Root].Trace, span.OneTurn
		}
	}
	for _, gap := range f.outsideTurns(turns) {
		if len(f.terminal) == 0 {
			part(f.root, tree.None, work.OwnerIdle, gap)
			continue
		}
		n := part(f.root, tree.None, work.OwnerPerson, gap)
		n.Stage, n.Recorded.Stage = work.Wait, work.Wait
	}
	for _, stop := range f.stopped {
		f.addStop(stop, turns, part)
	}
	if len(added) == 0 {
		return f.nodes
	}
	return tree.Rearrange(append(f.nodes, added...))
}

// outsideTurns returns when a command was ready for the next prompt, and did nothing else. At a
// terminal that is a person's time. A service is ready from when it listens, or else from its first request.
// One turn alone makes no service: opencode and its forks send their one prompt to a server inside themselves.
func (f *finder) outsideTurns(turns []Turn) (gaps []interval.Interval) {
	if f.root == tree.None {
		return nil
	}
	root, ready := &f.nodes[f.root], f.terminal
	busy := slices.Concat(f.processes, f.stopped)
	for i := range f.nodes {
		n := &f.nodes[i]
		// An agent with a server inside it, such as Kilo, goes on working after it has answered itself.
		isOwnStep := len(f.terminal) == 0 && n.Last == int32(i) && int32(i) != f.root && n.TakesTime() && n.End < root.End
		if n.IsWork() || n.Has(span.Served) || isOwnStep {
			busy = append(busy, n.Interval())
		}
		isServing := n.Has(span.Listening) || n.Has(span.Served) && len(turns) > 1
		if isServing && len(f.terminal) == 0 && (ready == nil || n.Start < ready[0].Start) {
			ready = interval.Set{{Start: n.Start, End: root.End}}
		}
	}
	for _, turn := range turns {
		busy = append(busy, turn.Interval)
	}
	busy = interval.Union(busy)
	for _, held := range ready {
		gaps = append(gaps, busy.Gaps(interval.Interval{Start: max(held.Start, root.Start), End: min(held.End, root.End)})...)
	}
	return gaps
}

// addStop takes a stretch in which the command was stopped from all that was open then. Such a
// call no longer says how long its phases took.
func (f *finder) addStop(
	stop interval.Interval, turns []Turn, part func(parent, turn int32, owner string, during interval.Interval) *tree.Node,
) {
	during := func(open interval.Interval) interval.Interval {
		return interval.Interval{Start: max(stop.Start, open.Start), End: min(stop.End, open.End)}
	}
	part(f.root, tree.None, work.OwnerIdle, stop)
	for i, turn := range turns {
		if during(turn.Interval).Length() > 0 {
			part(f.root, int32(i), work.OwnerIdle, during(turn.Interval))
		}
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		lost := during(n.Interval())
		if n.Stage == work.NoStage || !n.TakesTime() || lost.Length() <= 0 {
			continue
		}
		part(int32(i), n.Turn, work.OwnerIdle, lost).Flags = n.Flags & span.Inferred
		d := n.EditDetail()
		d.Waited = maybe.Of(min(d.Waited.N()+lost.Length(), n.Interval().Length()))
		*d.Phases, d.LongestGap = span.Phases{work.Queue: d.Phases[work.Queue]}, maybe.Int{}
	}
}
