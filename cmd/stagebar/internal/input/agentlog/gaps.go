package agentlog

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/work"
)

// noteIdleGaps finds where the agent was killed and resumed, or the lines of a wait were lost. Between two
// pieces of work it can only run a hook, or sleep after a failed call. So a gap that no hook can fill is idle.
//
//	turn     |--model--|-tool-| . . . . . . . . |--model--|
func (t *Turn) noteIdleGaps() {
	if t.End-t.Start <= longestHook {
		return
	}
	var busy []interval.Interval
	for i, r := range t.Replies {
		end := r.End
		if r.ErrorType != "" && i+1 < len(t.Replies) {
			end = t.Replies[i+1].Start
		}
		busy = append(busy, interval.Interval{Start: r.Start, End: end})
	}
	for _, call := range t.Tools {
		busy = append(busy, interval.Interval{Start: call.Asked, End: cmp.Or(call.End, t.End)})
	}
	for _, p := range t.parts {
		busy = append(busy, p.Interval)
	}
	for _, sub := range t.subAgents {
		sub.noteIdleGaps()
		busy = append(busy, interval.Interval{Start: sub.Start, End: sub.End})
	}
	from := t.Start
	for _, next := range append(interval.Union(busy), interval.Interval{Start: t.End, End: t.End}) {
		if gap := (interval.Interval{Start: from, End: next.Start}); gap.Length() > longestHook {
			t.parts = append(t.parts, part{gap, work.OwnerIdle, ""})
		}
		from = max(from, next.End)
	}
}
