package whatif

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A queue or a stretch of idling is worth a word from this share of the wall time.
const doubtShare = 0.2

// Doubts says where the run cannot tell what a change would do, in sentences for its user.
func Doubts(t *timeline.Timeline) (doubts []string) {
	doubt := func(holds bool, text string) {
		if holds {
			doubts = append(doubts, text)
		}
	}
	anyCall := func(is func(timeline.Call) bool) bool { return slices.ContainsFunc(t.Calls, is) }
	large := func(part time.Duration) bool { return part > 0 && float64(part) >= doubtShare*float64(t.Rows.Wall()) }

	doubt(t.Rows.Stage(work.Wire) == 0,
		"No model call was seen, so this trace cannot tell what a faster model would save.")
	doubt(!t.AddsUp && turnsOverlap(t.Turns),
		"Turns ran at the same time, and the trace cannot tell whether one waited for another. Pick one with --trace.")
	doubt(!t.AddsUp && large(t.Rows.Stage(work.Idle)),
		"No span was open for much of the run. "+
			"The trace cannot tell what it waited for then, so those gaps keep their length.")
	doubt(large(t.Rows.Phase(work.Queue)) && !anyCall(func(c timeline.Call) bool { return c.Facts().Slots.Known() }),
		"Calls waited in a queue whose size the trace cannot tell, so that wait is scaled with its call.")
	doubt(anyCall(func(c timeline.Call) bool { return c.Has(span.Unfinished) }),
		"Some calls had not finished, and the trace cannot tell how long they would have taken.")
	doubt(anyCall(func(c timeline.Call) bool { return c.Has(span.Polls) }),
		"The agent polled. A poll is taken to last as long as the work that it waits for, so a shorter sleep saves nothing.")
	return doubts
}

// Assumptions says what a prediction takes for granted about more calls in flight, in sentences for its user.
func (p Prediction) Assumptions() (lines []string) {
	nodes := p.base.nodes
	var mayWrite Group
	for _, i := range slices.Concat(p.Change.Overlap...) {
		if nodes[i].Kind == work.ToolCall && overlap.EffectOf(&nodes[i]) != work.Reads {
			mayWrite = append(mayWrite, i)
		}
	}
	if len(mayWrite) > 0 {
		lines = append(lines, fmt.Sprintf("%s may change what the others read, which would make the overlap unsafe.",
			words.List(overlap.Names(p.base.run, []Group{mayWrite}), 4)))
	}
	switch slots := p.base.queues.serverSlots; {
	case len(p.Change.Overlap) == 0 && p.Change.Cap == 0:
	case slots > 0:
		lines = append(lines, fmt.Sprintf("The server seems to have %s, and calls wait for those too.",
			words.Count(slots, "slot")))
	default:
		lines = append(lines, fmt.Sprintf(
			"The run had up to %d in flight, and shows no fixed number of slots at the server. "+
				"Beyond that, the prediction assumes no queue.", p.base.run.Occupancy.Peak()))
	}
	return lines
}

func turnsOverlap(turns []timeline.Turn) bool {
	var lastEnd int64
	for _, turn := range turns {
		if turn.Start+tolerance.Rounding < lastEnd {
			return true
		}
		lastEnd = max(lastEnd, turn.End)
	}
	return false
}
