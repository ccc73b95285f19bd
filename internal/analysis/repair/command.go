package repair

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Under stagebar run, traces are a poor guide to turns: Gemini CLI makes seven of one
// prompt, and all that the proxy sees is in the command's one trace. So turns are
// put together from the calls, in three steps: pieces.go cuts the work into pieces
// that the tree holds together, prompts.go joins the pieces of one prompt, and this
// file gives each turn its spans and its length.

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

// turnsOfCommand finds the turns, and adds a node for each stretch of a person's time.
func turnsOfCommand(nodes []tree.Node, root int32) ([]tree.Node, []Turn) {
	if nodes[root].Has(span.OneTurn) {
		for i := range nodes {
			nodes[i].Turn = 0
		}
		return nodes, []Turn{{Interval: interval.Interval{Start: nodes[root].Start, End: nodes[root].End}, Root: root, Joined: true}}
	}
	c := command{nodes, root, timeOf(nodes, span.Terminal), timeOf(nodes, span.Process)}
	turns := c.assign(c.joinPrompts(c.cutPieces()))
	c.widen(turns)
	nodes = c.addWaits(turns)
	for i := range slices.Backward(nodes) {
		if turn := nodes[i].Turn; turn != span.None && nodes[i].TakesTime() && nodes[i].Start == turns[turn].Start {
			turns[turn].Root = int32(i)
		}
	}
	return nodes, turns
}

func timeOf(nodes []tree.Node, flag span.Flags) interval.Set {
	var parts []interval.Interval
	for i := range nodes {
		if nodes[i].Has(flag) {
			parts = append(parts, interval.Interval{Start: nodes[i].Start, End: nodes[i].End})
		}
	}
	return interval.Union(parts)
}

// quiet returns how much of a stretch may have been a person's: the agent held its
// terminal, and no process ran.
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

// widen adds to each turn the agent's spans around its work, such as that of the
// whole interaction, and all else below those. A span that holds several turns is in none.
func (c command) widen(turns []Turn) {
	const several = span.None - 1
	holds := make([]int32, len(c.nodes)) // the one turn whose work is below each node
	for i := range c.nodes {
		holds[i] = c.nodes[i].Turn
	}
	holds[c.root] = several
	for i := range slices.Backward(c.nodes) {
		up := c.nodes[i].Up
		switch {
		case up == span.None || holds[i] == span.None || holds[up] == holds[i]:
		case holds[up] == span.None:
			holds[up] = holds[i]
		default:
			holds[up] = several
		}
	}

	work := slices.Clone(turns)
	for i := range c.nodes {
		n, turn := &c.nodes[i], holds[i]
		switch {
		case n.Turn != span.None:
		case turn == span.None && n.Up != span.None:
			n.Turn = c.nodes[n.Up].Turn
		case turn >= 0:
			n.Turn = turn
			// The span of a whole session holds a person's time too, even with one turn in it.
			if c.quiet(n.Start, work[turn].Start) <= maxQuiet {
				turns[turn].Start = min(turns[turn].Start, n.Start)
			}
			if c.quiet(work[turn].End, n.OpenUntil()) <= maxQuiet {
				turns[turn].End = max(turns[turn].End, n.OpenUntil())
			}
		}
	}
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
			busy = append(busy, interval.Interval{Start: n.Start, End: n.End})
		}
	}
	busy = interval.Union(busy)
	nodes, root := c.nodes, c.nodes[c.root]
	for _, held := range c.terminal {
		for _, gap := range busy.Gaps(interval.Interval{Start: max(held.Start, root.Start), End: min(held.End, root.End)}) {
			wait := &span.Span{Trace: root.Trace, Parent: root.ID, Start: gap.Start, End: gap.End, Name: work.OwnerPerson, Stage: work.Wait}
			nodes = append(nodes, tree.NewNode(wait))
			nodes[len(nodes)-1].Up = c.root
		}
	}
	return tree.Rearrange(nodes)
}
