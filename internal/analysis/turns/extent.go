package turns

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// assign makes a turn of each piece, and marks the nodes of its work.
func (f *finder) assign(pieces []*piece) []Turn {
	for _, l := range f.launches {
		p := l.piece.merged()
		p.awaitsNews = p.awaitsNews || l.ends > p.lastAsked || !l.seen && !p.woken
	}
	turns := make([]Turn, len(pieces))
	for turn, p := range pieces {
		ofAgent := f.nodes[p.steps[0]].Facts().Agent != ""
		turns[turn] = Turn{
			Interval: p.Interval, Root: p.steps[0], Joined: !f.isOneTree(p), MayGoOn: p.awaitsNews || mayGoOn(p, ofAgent),
		}
		for _, step := range p.steps {
			for i := step; i <= f.nodes[step].Last; i++ {
				f.nodes[i].Turn = int32(turn)
			}
		}
	}
	return turns
}

// mayGoOn reports whether a piece's last step leaves more to come. A coding agent with no span of
// its prompt is taken to go on unless its reply is known to be final.
func mayGoOn(p *piece, ofAgent bool) bool {
	switch {
	case p.prompt != nil, !ofAgent && (p.whole || p.models == 0 || p.last == nil):
		return false
	case p.last == nil, expectsMore(p.last), ofAgent && !p.last.Facts().ToolsAsked.Known():
		return true
	}
	prompt := p.last.Facts().Prompt
	return prompt != nil && !hasTools(prompt) // It may have asked for a tool in plain text.
}

// isOneTree reports whether a piece is a trace of its own, so that its spans alone say when it was under way.
func (f *finder) isOneTree(p *piece) bool {
	if p.whole || p.prompt == nil || f.root != tree.None {
		return p.whole
	}
	return p.prompt.Up == tree.None &&
		!slices.ContainsFunc(p.steps, func(step int32) bool { return f.nodes[step].Trace != p.prompt.Trace })
}

// widen adds to each turn the agent's spans around its work, and all else below those.
// A span that holds the work of several turns is in none.
//
//	session       |------------------------------------|
//	interactions    |--------------|    |------------|
//	work              |model|tool|        |model|
//	turns           |-------0------|    |------1-----|
func (f *finder) widen(turns []Turn) {
	below, unwidened := f.turnsBelow(), slices.Clone(turns)
	byTrace := map[span.TraceID]int32{} // A trace has several roots if some parents are missing.
	for root := range tree.Children(f.nodes, tree.None) {
		if turn := below[root]; turn >= 0 && !turns[turn].Joined {
			byTrace[f.nodes[root].Trace] = turn
		}
	}
	for i := range f.nodes {
		n, turn := &f.nodes[i], below[i]
		switch {
		case n.Turn != tree.None:
		case turn == tree.None && n.Up != tree.None:
			n.Turn = f.nodes[n.Up].Turn
		case turn == tree.None:
			if ofTrace, found := byTrace[n.Trace]; found {
				n.Turn = ofTrace
			}
		case turn >= 0:
			n.Turn = turn
			f.widenTo(&turns[turn], unwidened[turn].Interval, n)
		}
		if n.Turn != tree.None && n.TakesTime() && !turns[n.Turn].Joined {
			turns[n.Turn].Start, turns[n.Turn].End = min(turns[n.Turn].Start, n.Start), max(turns[n.Turn].End, n.OpenUntil())
		}
	}
}

// widenTo widens a turn to a span around its work. The span of a whole session holds a person's
// time too, even with one turn in it.
func (f *finder) widenTo(turn *Turn, worked interval.Interval, outer *tree.Node) {
	isItsPrompt := outer.Has(span.Prompted) && outer.Start <= worked.End && outer.End >= worked.Start
	if isItsPrompt || f.quiet(outer.Start, worked.Start) <= maxQuiet {
		turn.Start = min(turn.Start, outer.Start)
	}
	if isItsPrompt || f.quiet(worked.End, outer.OpenUntil()) <= maxQuiet {
		turn.End = max(turn.End, outer.OpenUntil())
	}
}

// several stands in for a turn's index, where there is more than one.
const several = tree.None - 1

// turnsBelow returns for each node the turn whose work is in its subtree, None or several.
func (f *finder) turnsBelow() []int32 {
	below := make([]int32, len(f.nodes))
	for i := range f.nodes {
		below[i] = f.nodes[i].Turn
	}
	if f.root != tree.None {
		below[f.root] = several // Even a command's only turn leaves out its start-up.
	}
	for i := range slices.Backward(f.nodes) {
		up := f.nodes[i].Up
		switch {
		case up == tree.None || below[i] == tree.None || below[up] == below[i]:
		case below[up] == tree.None:
			below[up] = below[i]
		default:
			below[up] = several
		}
	}
	return below
}

// hookLag is how soon after a turn's last call, or after another hook, the hooks at its end begin.
const hookLag = int64(250 * time.Millisecond)

// adoptHooks gives a turn the hooks that ran in it or at its end. They were seen as
// processes, so no parent says whose they are. The turns must be by start.
func (f *finder) adoptHooks(turns []Turn) {
	for _, i := range tree.Pick(f.nodes, func(n *tree.Node) bool { return n.Stage == work.Other && n.Turn == tree.None }) {
		hook := &f.nodes[i]
		begun := sort.Search(len(turns), func(t int) bool { return turns[t].Start > hook.Start })
		if begun > 0 && turns[begun-1].Joined && hook.Start <= turns[begun-1].End+hookLag {
			hook.Turn, turns[begun-1].End = int32(begun-1), max(turns[begun-1].End, hook.End)
		}
	}
}

// SortTurns puts the turns in the order of their starts.
func (p Partition) SortTurns() {
	byStart := func(a, b Turn) int { return cmp.Compare(a.Start, b.Start) }
	if slices.IsSortedFunc(p.Turns, byStart) {
		return
	}
	order := make([]int32, len(p.Turns))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return byStart(p.Turns[a], p.Turns[b]) })
	slices.SortStableFunc(p.Turns, byStart)
	renumbered := make([]int32, len(order))
	for now, before := range order {
		renumbered[before] = int32(now)
	}
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Turn != tree.None {
			n.Turn = renumbered[n.Turn]
		}
	}
}

// Append returns the nodes and the turns of both, and takes both over.
func (p Partition) Append(next Partition) Partition {
	if len(p.Nodes) == 0 {
		return next
	}
	nodes, turns := int32(len(p.Nodes)), int32(len(p.Turns))
	for i := range next.Nodes {
		next.Nodes[i].Shift(nodes, turns)
	}
	for i := range next.Turns {
		next.Turns[i].Root += nodes
	}
	return Partition{append(p.Nodes, next.Nodes...), append(p.Turns, next.Turns...), tree.None}
}
