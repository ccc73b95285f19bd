package turns

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Under stagebar run, traces are a poor guide to turns: Gemini CLI makes seven of one
// prompt, and all that the proxy sees is in the command's one trace. So turns are put
// together from the calls:
//
//  1. pieces.go cuts the work into pieces that the tree holds together.
//  2. prompts.go joins the pieces of one prompt.
//  3. sidecalls.go gives the calls that no prompt led to, such as a title, to a prompt nearby.
//  4. This file gives each turn its spans and its length, and a person the time between.
//
//	work    |title|  |model|tool|model|            |model|tool|model|
//	turns   |------------0------------|            |-------1--------|
//	waits                             |--a person--|

// maxQuiet is the longest that an agent is taken to work with nothing to show for
// it, while it holds a terminal. A longer silence is a person's.
const maxQuiet = int64(2 * time.Second)

// command is the spans of one pass of stagebar run.
type command struct {
	nodes     []tree.Node
	root      int32
	terminal  interval.Set // when it held its terminal
	processes interval.Set // when any of its processes ran
}

// ofCommand finds the turns, and adds a node for each stretch of a person's time.
func ofCommand(nodes []tree.Node, root int32) ([]tree.Node, []Turn) {
	if nodes[root].Has(span.OneTurn) { // These spans were cut out as one turn already.
		for i := range nodes {
			nodes[i].Turn = 0
		}
		return nodes, []Turn{{Interval: nodes[root].Interval(), Root: root, Joined: true}}
	}
	c := command{nodes, root, timeOf(nodes, span.Terminal), timeOf(nodes, span.Process)}
	turns := c.assign(c.joinPrompts(c.cutPieces()))
	c.widen(turns)
	nodes = c.addWaits(turns)
	for i := range slices.Backward(nodes) { // Of the nodes that start with a turn, the first is its root.
		if n := &nodes[i]; n.Turn != tree.None && n.TakesTime() && n.Start == turns[n.Turn].Start {
			turns[n.Turn].Root = int32(i)
		}
	}
	return nodes, turns
}

// timeOf returns when any node with the flag was open.
func timeOf(nodes []tree.Node, flag span.Flags) interval.Set {
	var parts []interval.Interval
	for i := range nodes {
		if nodes[i].Has(flag) {
			parts = append(parts, nodes[i].Interval())
		}
	}
	return interval.Union(parts)
}

// quiet returns how much of a stretch may have been a person's: the agent held its
// terminal, and no process ran. It is 0 if to is not after from.
//
//	terminal   |------------------|
//	process          |-----|
//	quiet      |-----|     |------|
func (c command) quiet(from, to int64) (quiet int64) {
	for _, gap := range c.processes.Gaps(interval.Interval{Start: from, End: to}) {
		quiet += gap.End - gap.Start - c.terminal.Gaps(gap).Length()
	}
	return quiet
}

// assign makes a turn of each prompt, and marks the nodes of its work.
func (c command) assign(prompts []*piece) []Turn {
	turns := make([]Turn, len(prompts))
	for turn, p := range prompts {
		turns[turn] = Turn{Interval: p.Interval, Root: p.steps[0], Joined: true}
		for _, step := range p.steps {
			for i := step; i <= c.nodes[step].Last; i++ {
				c.nodes[i].Turn = int32(turn)
			}
		}
	}
	return turns
}

// widen adds to each turn the agent's spans around its work, and all else below those.
// A span that holds the work of several turns is in none.
//
//	session       |------------------------------------|
//	interactions    |--------------|    |------------|
//	work              |model|tool|        |model|
//	turns           |-------0------|    |------1-----|
func (c command) widen(turns []Turn) {
	below, unwidened := c.turnsBelow(), slices.Clone(turns)
	for i := range c.nodes {
		n, turn := &c.nodes[i], below[i]
		switch {
		case n.Turn != tree.None:
		case turn == tree.None && n.Up != tree.None:
			n.Turn = c.nodes[n.Up].Turn
		case turn >= 0:
			n.Turn = turn
			// The span of a whole session holds a person's time too, even with one turn in it.
			if c.quiet(n.Start, unwidened[turn].Start) <= maxQuiet {
				turns[turn].Start = min(turns[turn].Start, n.Start)
			}
			if c.quiet(unwidened[turn].End, n.OpenUntil()) <= maxQuiet {
				turns[turn].End = max(turns[turn].End, n.OpenUntil())
			}
		}
	}
}

// several stands in for a turn's index, where there is more than one.
const several = tree.None - 1

// turnsBelow returns for each node the turn whose work is in its subtree, None or several.
func (c command) turnsBelow() []int32 {
	below := make([]int32, len(c.nodes))
	for i := range c.nodes {
		below[i] = c.nodes[i].Turn
	}
	below[c.root] = several // Even a command's only turn leaves out its start-up.
	for i := range slices.Backward(c.nodes) {
		up := c.nodes[i].Up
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

// addWaits gives a person the time outside every turn in which the agent held its
// terminal, and neither a call nor a process ran.
func (c command) addWaits(turns []Turn) []tree.Node {
	if len(c.terminal) == 0 {
		return c.nodes
	}
	busy := slices.Clone(c.processes)
	for _, turn := range turns {
		busy = append(busy, turn.Interval)
	}
	for i := range c.nodes {
		if n := &c.nodes[i]; n.IsWork() {
			busy = append(busy, n.Interval())
		}
	}
	busy = interval.Union(busy)
	nodes, root := c.nodes, c.nodes[c.root]
	for _, held := range c.terminal {
		for _, gap := range busy.Gaps(interval.Interval{Start: max(held.Start, root.Start), End: min(held.End, root.End)}) {
			wait := tree.NewNode(&span.Span{
				Trace: root.Trace, Parent: root.ID, Start: gap.Start, End: gap.End, Name: work.OwnerPerson, Stage: work.Wait,
			})
			wait.Up = c.root
			nodes = append(nodes, wait)
		}
	}
	return tree.Rearrange(nodes)
}
