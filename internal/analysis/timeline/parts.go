package timeline

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Two agents at once do twice the work. So where a timeline is of several sessions or runs, each is
// swept alone and their times are added up. Idle is what is left of the time from the first to the last.
//
//	session a   |----|
//	session b      |------|     |--|
//	active      4 + 6 + 2 of 17; the stages and their owners add up to that

// lane is some nodes that share their time only with each other.
type lane struct {
	starts  []tree.Start
	command int32 // the node around its command, or None
}

// AnalyzeParts is [Analyze] for the spans of several runs and logs, which add up. It empties parts as it
// goes, so that the records can be freed once they are nodes.
func AnalyzeParts(parts [][]*span.Span) *Timeline {
	t := &Timeline{Command: tree.None}
	var all turns.Partition
	ends := make([]int32, len(parts)) // of each part's nodes
	var commands []int32
	for i, spans := range parts {
		parts[i] = nil
		repaired := repair.Apply(spans)
		found := turns.Find(repaired.Nodes)
		t.Spans, t.Backwards, t.Unrelated = t.Spans+repaired.Spans, t.Backwards+repaired.Backwards,
			t.Unrelated+repaired.Unrelated
		if found.Command != tree.None {
			found.Command += int32(len(all.Nodes))
		}
		commands = append(commands, found.Command)
		all = all.Append(found)
		ends[i] = int32(len(all.Nodes))
	}
	all.Command = tree.None
	if len(parts) == 1 {
		all.Command = commands[0]
	} else {
		all.SortTurns()
	}
	t.Nodes, t.Command, t.Partition = all.Nodes, all.Command, all
	starts := tree.ByStart(t.Nodes)
	t.backoffs = repair.LinkRetries(t.Nodes, starts)
	t.findBounds()
	t.listTurns(all.Turns)
	t.listCalls(starts)
	t.listObservations(starts)
	if t.Interactive {
		repair.NoteInterruptions(t.Nodes)
	}
	t.AddsUp = len(parts) > 1 || slices.ContainsFunc(t.Turns, func(turn Turn) bool {
		return turn.Session != t.Turns[0].Session && t.Nodes[turn.Root].Has(span.Logged)
	})
	t.lanes = t.splitLanes(starts, ends, commands)
	t.countFlight(starts)
	t.shareTime()
	return t
}

// splitLanes gives each part a lane. Where they add up, each turn of a log has one of its own.
func (t *Timeline) splitLanes(starts []tree.Start, ends, commands []int32) []lane {
	if !t.AddsUp {
		return []lane{{starts, t.Command}}
	}
	lanes := make([]lane, len(ends)+len(t.Turns))
	for i := range lanes {
		lanes[i].command = tree.None
	}
	for _, start := range starts {
		at, _ := slices.BinarySearch(ends, start.Index+1)
		if n := &t.Nodes[start.Index]; n.Has(span.Logged) && n.Turn != tree.None {
			at = len(ends) + int(n.Turn)
		} else {
			lanes[at].command = commands[at]
		}
		lanes[at].starts = append(lanes[at].starts, start)
	}
	return lanes
}
