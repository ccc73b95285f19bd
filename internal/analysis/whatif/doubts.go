package whatif

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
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
	doubt(turnsOverlap(t.Turns),
		"Turns ran at the same time, and the trace cannot tell whether one waited for another. Pick one with --trace.")
	doubt(large(t.Rows.Stage(work.Idle)),
		"No span was open for much of the run. "+
			"The trace cannot tell what it waited for then, so those gaps keep their length.")
	doubt(large(t.Rows.Phase(work.Queue)) && !anyCall(func(c timeline.Call) bool { return c.Facts().Slots.Known() }),
		"Calls waited in a queue whose size the trace cannot tell, so that wait is scaled with its call.")
	doubt(anyCall(func(c timeline.Call) bool { return c.Has(span.Unfinished) }),
		"Some calls had not finished, and the trace cannot tell how long they would have taken.")
	return doubts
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
