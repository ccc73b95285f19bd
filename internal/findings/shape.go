package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/whatif"
	"github.com/stagebar/stagebar/internal/words"
)

// The findings in this file follow from the shape of the loop, turn by turn.

// loop sums up the calls of one turn.
type loop struct {
	calls, tools int32
	overlaps     bool // counting the time in a queue
	lastEnd      int64
	time         time.Duration
}

func (s subject) loops() []loop {
	loops := make([]loop, len(s.Turns))
	// A tool that holds a sub-agent stands for the calls in it.
	counts := func(c timeline.Call) bool { return c.Within == span.None || c.Kind != names.HTTPCall }
	holders := map[int32]bool{}
	for _, c := range s.Calls {
		if c.Within != span.None && counts(c) {
			holders[c.Within] = true
		}
	}
	for _, c := range s.Calls {
		if !counts(c) || holders[c.Index] || c.Stage == names.Wait {
			continue
		}
		l := &loops[c.Turn]
		l.overlaps = l.overlaps || l.lastEnd > c.Start+c.Slop() || s.Turns[c.Turn].Peak > 1
		l.lastEnd, l.time = max(l.lastEnd, c.End), l.time+c.Length()
		if c.Attempt > 1 {
			continue
		}
		l.calls++
		if c.Kind == names.ToolCall {
			l.tools++
		}
	}
	return loops
}

func (s subject) serial() []Finding {
	var sum loop
	var serialTurns, allTurns int
	var allTime time.Duration
	loops := s.loops()
	for _, l := range loops {
		if l.calls < 2 {
			continue
		}
		if allTurns, allTime = allTurns+1, allTime+l.time; !l.overlaps {
			serialTurns++
			sum.calls, sum.tools, sum.time = sum.calls+l.calls, sum.tools+l.tools, sum.time+l.time
		}
	}
	if serialTurns == 0 || 2*sum.time < allTime {
		return nil
	}
	f := Finding{ID: "serial", Text: fmt.Sprintf("Occupancy never left one: %s ran back to back.", words.Count(sum.calls, "call"))}
	if allTurns > 1 {
		f.Text = fmt.Sprintf("Occupancy never left one within %s of %d: %s ran back to back.",
			words.Count(serialTurns, "turn"), allTurns, words.Count(sum.calls, "call"))
	}

	var candidates whatif.Group // one of each name
	named := map[string]bool{}
	whatif.EachCandidate(s.Timeline, func(group whatif.Group) {
		if loops[s.Nodes[group[0]].Turn].overlaps {
			return
		}
		f.Stake += group.Saving(s.Nodes)
		for _, i := range group {
			if name := s.Nodes[i].Label(); !named[name] {
				named[name], candidates = true, append(candidates, i)
			}
		}
	})
	requests := sum.calls - sum.tools
	switch {
	case len(candidates) > 0:
		f.Next = fmt.Sprintf("overlap %s, to save about %s; check first that they share no state",
			words.List(whatif.Names(s.Timeline, []whatif.Group{candidates}), 4), words.Time(f.Stake))
		if f.Stake > s.Rows.Stage(names.Wire)/2 {
			f.NotYet = fmt.Sprintf("buy a faster model: twice the speed saves only %s", words.Time(s.Rows.Stage(names.Wire)/2))
		}
	case sum.tools > 0 && requests > 0:
		f.Text += " The loop is serial by need: each call could have needed the one before."
		f.Next = "make fewer calls or shorter ones, or have the model ask for tools together"
	default:
		f.Text += " If each needed the one before, the loop is serial by need."
		f.Next = "if some did not, see what stagebar whatif --overlap NAME,NAME would save"
	}
	return []Finding{f}
}

func (s subject) overlapPays() []Finding {
	var calls, wall time.Duration
	peak := int32(0)
	for _, turn := range s.Turns {
		if turn.Peak > 1 {
			calls, wall, peak = calls+turn.CallTime, wall+turn.Wall(), max(peak, turn.Peak)
		}
	}
	if calls <= wall || !s.holds(calls-wall, 0.05) {
		return nil
	}
	return []Finding{{
		ID: "overlap-pays", Stake: calls - wall,
		Text: fmt.Sprintf("With up to %d in flight, %s of calls took %s of wall time.",
			peak, words.Time(calls), words.Time(wall)),
		Next:   "keep this shape",
		NotYet: "rewrite the agent",
	}}
}
