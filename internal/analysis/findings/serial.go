package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A loop of model, tool, model is serial by need: each step takes the result of the
// last. But tools that one reply asked for cannot need each other's results. If they only
// read, they can start together, and take only as long as the longest:
//
//	model  |---|             |---|
//	a          |----|
//	b               |--------|       b waited for a

// ifSlowestToolCanOverlap holds where the slowest tool is among those to overlap,
// which is easier than to speed it up.
const ifSlowestToolCanOverlap condition = "the slowest tool can overlap"

// loop sums up the calls of one turn.
type loop struct {
	calls         int32
	plain         int32 // requests that are neither to a model nor a tool's
	overlaps      bool  // counting the time in a queue
	lastEnd       int64
	time, longest time.Duration
}

func (l loop) isSerial() bool { return l.calls > 1 && !l.overlaps }

// loops returns the loop of each turn.
func (s subject) loops() []loop {
	loops := make([]loop, len(s.Turns))
	for c := range activeCalls(s.Calls) {
		l := &loops[c.Turn]
		l.overlaps = l.overlaps || s.Turns[c.Turn].Peak > 1 || l.lastEnd > c.Start+c.Slop()
		l.lastEnd = max(l.lastEnd, c.End)
		l.time = plus(l.time, c.Length())
		l.longest = max(l.longest, c.Length())
		if c.Attempt > 1 {
			continue
		}
		l.calls++
		if c.Kind == work.HTTPCall && !c.Has(span.Failed|span.Proxied) {
			l.plain++
		}
	}
	return loops
}

// serial reports where calls ran one after another that might have run together.
func (s subject) serial() Finding {
	loops := s.loops()
	if f := s.serialReads(loops); !f.empty() {
		return f
	}
	groups := overlap.InSeries(s.Timeline, work.Reads, work.UnknownEffect)
	if stake := s.wallTime(s.savingOf(groups)); s.matters(stake) {
		return Finding{
			Stake: stake, Evidence: s.inNodes(slices.Concat(groups...)),
			Text: s.describeSeries(loops, groups) + " Nothing says whether they change what the others read.",
			Next: fmt.Sprintf("overlap %s, to save about %s, but only if they just read; otelocc.WithReadOnly marks such a tool",
				words.List(overlap.Names(s.Timeline, groups), 4), words.Time(s.savingOf(groups))),
		}
	}
	// Nothing tells what plain requests need of each other, so none is known to have waited needlessly.
	var plainSaving time.Duration
	for _, l := range loops {
		if l.isSerial() && l.plain == l.calls {
			plainSaving = plus(plainSaving, l.time-l.longest)
		}
	}
	if text := neverLeftOne(loops); text != "" && s.matters(s.wallTime(plainSaving)) {
		return Finding{
			Text: text + " If each needed the one before, the loop is serial by need.",
			Next: "if some did not, see what stagebar whatif --overlap NAME,NAME would save",
		}
	}
	return Finding{}
}

// serialReads reports the tools that are independent, and yet ran in turn.
func (s subject) serialReads(loops []loop) Finding {
	groups := overlap.Candidates(s.Timeline)
	saving, tools := s.savingOf(groups), overlap.Names(s.Timeline, groups)
	f := Finding{Stake: s.wallTime(saving), Evidence: s.inNodes(slices.Concat(groups...))}
	if !s.matters(f.Stake) {
		return Finding{}
	}
	f.Text = s.describeSeries(loops, groups)
	f.Next = fmt.Sprintf("overlap %s, to save about %s", words.List(tools, 4), words.Time(saving))
	isOnlyNamed := func(i int32) bool { return s.Nodes[i].Stage == work.Tool && !s.Nodes[i].Has(span.ReadOnly) }
	if slices.ContainsFunc(slices.Concat(groups...), isOnlyNamed) {
		f.Next += "; check first that they only read, as their names say"
	}
	s.compareWithModel(&f)
	if tool, _ := s.slowestTool(); slices.Contains(tools, tool.Name) {
		f.meets = append(f.meets, ifSlowestToolCanOverlap)
	}
	return f
}

func (s subject) savingOf(groups []overlap.Group) (saving time.Duration) {
	for _, group := range groups {
		saving = plus(saving, group.Saving(s.Nodes))
	}
	return saving
}

// describeSeries speaks of the whole run if that is serial, and else of the groups alone.
func (s subject) describeSeries(loops []loop, groups []overlap.Group) string {
	return cmp.Or(neverLeftOne(loops), fmt.Sprintf(
		"%s ran one after another, although the model had asked for them together.",
		words.Count(len(slices.Concat(groups...)), "tool call")))
}

// neverLeftOne says that most of the calls' time was in turns with no overlap, or returns "" if it was not.
func neverLeftOne(loops []loop) string {
	var turns, serialTurns int
	var calls int32
	var allTime, serialTime time.Duration
	for _, l := range loops {
		if l.calls > 1 {
			turns, allTime = turns+1, plus(allTime, l.time)
		}
		if l.isSerial() {
			serialTurns, calls, serialTime = serialTurns+1, calls+l.calls, plus(serialTime, l.time)
		}
	}
	switch {
	case ratio(serialTime, allTime) < ownsShare:
		return ""
	case turns > 1:
		return fmt.Sprintf("Occupancy never left one within %s of %d: %s ran back to back.",
			words.Count(serialTurns, "turn"), turns, words.Count(calls, "call"))
	}
	return fmt.Sprintf("Occupancy never left one: %s ran back to back.", words.Count(calls, "call"))
}
