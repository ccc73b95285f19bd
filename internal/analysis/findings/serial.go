package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A loop of model, tool, model is serial by need: each step takes the result of the
// last. But tools that one reply asked for cannot need each other's results. Started
// together, they would take only as long as the longest:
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
	var turns, serialTurns int
	var calls int32
	var allTime, serialTime, plainSaving time.Duration
	for _, l := range loops {
		if l.calls > 1 {
			turns++
			allTime = plus(allTime, l.time)
		}
		if !l.isSerial() {
			continue
		}
		serialTurns++
		calls += l.calls
		serialTime = plus(serialTime, l.time)
		if l.plain == l.calls {
			plainSaving = plus(plainSaving, l.time-l.longest)
		}
	}
	if ratio(serialTime, allTime) < ownsShare {
		return Finding{}
	}
	f := Finding{Text: fmt.Sprintf("Occupancy never left one: %s ran back to back.", words.Count(calls, "call"))}
	if turns > 1 {
		f.Text = fmt.Sprintf("Occupancy never left one within %s of %d: %s ran back to back.",
			words.Count(serialTurns, "turn"), turns, words.Count(calls, "call"))
	}

	tools, saving := s.toOverlap(loops)
	f.Stake = s.wallTime(saving)
	switch {
	case s.matters(f.Stake):
		f.Next = fmt.Sprintf("overlap %s, to save about %s; check first that they share no state",
			words.List(tools, 4), words.Time(saving))
		s.compareWithModel(&f)
		if tool, _ := s.slowestTool(); slices.Contains(tools, tool.Name) {
			f.meets = append(f.meets, ifSlowestToolCanOverlap)
		}
	case s.matters(s.wallTime(plainSaving)):
		// Nothing tells what plain requests need of each other, so none is known to have waited needlessly.
		f.Stake = 0
		f.Text += " If each needed the one before, the loop is serial by need."
		f.Next = "if some did not, see what stagebar whatif --overlap NAME,NAME would save"
	default:
		return Finding{}
	}
	return f
}

// toOverlap returns the tools that were asked for together and yet ran in turn,
// and what starting them together would save.
func (s subject) toOverlap(loops []loop) (tools []string, saving time.Duration) {
	named := map[string]bool{}
	whatif.EachCandidate(s.Timeline, func(group whatif.Group) {
		if loops[s.Nodes[group[0]].Turn].overlaps {
			return
		}
		saving = plus(saving, group.Saving(s.Nodes))
		for _, i := range group {
			if name := s.Nodes[i].Label(); !named[name] {
				named[name] = true
				tools = append(tools, name)
			}
		}
	})
	return tools, saving
}
