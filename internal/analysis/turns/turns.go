package turns

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Turn is one piece of work that someone waits for. Its nodes have its index as their Turn.
type Turn struct {
	interval.Interval
	Root int32 // its first node
	// Joined says that it was put together from several traces, or from a part of one, so that it goes on
	// between its spans.
	Joined bool
	// MayGoOn says that nothing shows it to be over. Spans that are yet to come may belong to it.
	MayGoOn bool
}

// Partition is a tree divided into turns.
type Partition struct {
	Nodes []tree.Node
	Turns []Turn // by start
	// Command is the node around the command of stagebar run, or None.
	Command int32
}

const (
	// leastTyping is the shortest pause in which a person can have given a new prompt.
	leastTyping = int64(500 * time.Millisecond)
	// maxQuiet is the longest that an agent is taken to work with nothing to show for
	// it, while it holds a terminal. A longer silence is a person's.
	maxQuiet = int64(2 * time.Second)
	// LongestSilence is that limit where nobody is at a terminal.
	LongestSilence = int64(10 * time.Minute)
)

// finder is one pass's nodes, and what is known of them so far.
type finder struct {
	nodes []tree.Node
	root  int32 // the node around the command of stagebar run, or None
	// commandTraces are those of stagebar run, whose root may not have come.
	commandTraces map[span.TraceID]bool
	// These say when the command held its terminal, waited for a process or a hook, and was stopped.
	terminal, processes, stopped interval.Set
	background                   []*tree.Node // the processes that it did not wait for
	isService                    bool         // it listened for requests

	bySpanID   map[uint64]*piece
	launches   launches
	waits      []wait
	recent     []*piece   // those that another may follow; the last was added to last
	latest     *piece     // the last to begin a turn
	lastPrompt *tree.Node // the last span of a prompt that was taken for one
}

// Find divides a repaired tree into turns, and takes the slice over. Every call and stage
// gets a turn. The only exceptions are the nodes that it adds itself, for the time between turns.
func Find(nodes []tree.Node) Partition {
	root := findCommand(nodes)
	if root != tree.None && nodes[root].Has(span.OneTurn) { // These spans were cut out as one turn already.
		for i := range nodes {
			nodes[i].Turn = 0
		}
		return Partition{nodes, []Turn{{Interval: nodes[root].Interval(), Root: root, Joined: true}}, root}
	}
	f := newFinder(nodes, root)
	turns := f.assign(f.joinPrompts(f.cutPieces()))
	f.widen(turns)
	Partition{Nodes: nodes, Turns: turns}.SortTurns() // Widening may have changed their order.
	f.adoptHooks(turns)
	nodes = f.addBetween(turns)
	for i := range slices.Backward(nodes) { // Of the nodes that start with a turn, the first is its root.
		n := &nodes[i]
		if n.Turn != tree.None && n.TakesTime() && !n.Has(span.OneTurn) && n.Start <= turns[n.Turn].Start {
			turns[n.Turn].Root = int32(i)
		}
	}
	if root != tree.None {
		root = findCommand(nodes) // Added nodes may have moved it.
	}
	return Partition{nodes, turns, root}
}

func newFinder(nodes []tree.Node, root int32) *finder {
	f := &finder{nodes: nodes, root: root, commandTraces: map[span.TraceID]bool{}, bySpanID: map[uint64]*piece{}}
	for i := range nodes {
		switch n := &nodes[i]; {
		case int32(i) == root, n.Has(span.Proxied) && n.Up == tree.None:
			f.commandTraces[n.Trace] = true
		case n.Has(span.Terminal):
			f.terminal = append(f.terminal, n.Interval())
		case n.Has(span.Listening):
			f.isService = true
		case n.Has(span.Stopped):
			f.stopped = append(f.stopped, n.Interval())
		case repair.IsBackgroundProcess(n):
			f.background = append(f.background, n)
		case n.Stage == work.Other, n.Has(span.Process) && !n.Has(span.Unawaited):
			f.processes = append(f.processes, n.Interval())
		}
	}
	f.terminal, f.processes, f.stopped = interval.Union(f.terminal), interval.Union(f.processes), interval.Union(f.stopped)
	return f
}

// quiet returns how much of a stretch may have been a person's: the agent held its
// terminal, and no process ran. It is 0 if to is not after from.
//
//	terminal   |------------------|
//	process          |-----|
//	quiet      |-----|     |------|
func (f *finder) quiet(from, to int64) (quiet int64) {
	if len(f.terminal) == 0 {
		return 0
	}
	for _, gap := range f.processes.Gaps(interval.Interval{Start: from, End: to}) {
		quiet += gap.Length() - f.terminal.Gaps(gap).Length()
	}
	return quiet
}

// findCommand returns the root of the command, if the spans are those of one pass.
func findCommand(nodes []tree.Node) int32 {
	found := tree.Pick(nodes, func(n *tree.Node) bool { return n.Has(span.Command|span.OneTurn) && !n.IsWork() })
	if len(found) != 1 {
		return tree.None
	}
	return found[0]
}

// SpansByTurn returns each turn's spans, in a form that can be analysed alone. A turn of
// a command gets a root of its own length, and the parts of spans and processes within that.
//
//	session  |---------------------------|
//	process        |------|
//	turn              |--------|
//	result            |--------|  the root, and the session
//	                  |---|       the process
func (p Partition) SpansByTurn() [][]*span.Span {
	spans := make([][]*span.Span, len(p.Turns))
	var processes []*span.Span // those in no turn
	for i := range p.Nodes {
		n := &p.Nodes[i]
		switch {
		case n.Turn == tree.None && n.Has(span.Process):
			processes = append(processes, n.Record())
		case n.Turn == tree.None || int32(i) == p.Command:
		case p.Turns[n.Turn].Joined:
			spans[n.Turn] = appendWithin(spans[n.Turn], n.Record(), p.Turns[n.Turn].Interval)
		default:
			spans[n.Turn] = append(spans[n.Turn], n.Record())
		}
	}
	if p.Command == tree.None {
		return spans
	}
	for i, turn := range p.Turns {
		root := p.Nodes[p.Command].Record()
		root.Start, root.End, root.Flags = turn.Start, turn.End, span.OneTurn
		spans[i] = append(spans[i], root)
		for _, process := range processes {
			spans[i] = appendWithin(spans[i], process, turn.Interval)
		}
	}
	return spans
}

// appendWithin appends the part of a span that lies within bounds, if any does.
func appendWithin(spans []*span.Span, s *span.Span, bounds interval.Interval) []*span.Span {
	if s.Closes() < bounds.Start || s.Start > bounds.End {
		return spans
	}
	if s.Start < bounds.Start || s.End > bounds.End {
		s = new(*s)
		s.Start, s.End = max(s.Start, bounds.Start), min(s.End, bounds.End)
	}
	return append(spans, s)
}
