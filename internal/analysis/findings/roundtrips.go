package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// leastTrips is how many needless model calls make a habit.
const leastTrips = 2

// roundTrips reports reads that took a model call each, although their arguments were known already.
// Asked for at once, their arguments must still be written, and the model may think as long. So only
// the wait before each reply is saved, less any thinking in it.
func (s subject) roundTrips() Finding {
	trips := overlap.NeedlessTrips(s.Timeline)
	var saving time.Duration
	var reads []overlap.Group
	var calls []int32
	bound := "about"
	for _, trip := range trips {
		r := newRequest([]timeline.Call{trip.Call}, 0)
		calls = append(calls, trip.Index)
		if r.isWhole() {
			bound = "up to"
		}
		saving, reads = plus(saving, r.Length()-max(r.stream(), thinkingTime(r))), append(reads, trip.Tools)
	}
	stake := s.wallTime(saving)
	if len(trips) < leastTrips || !s.matters(stake) {
		return Finding{}
	}
	const line = "Ask for all the files and searches that you know you need in one reply."
	f := Finding{
		Stake: stake, Evidence: s.inNodes(calls),
		Text: fmt.Sprintf("%s only asked for reads (%s) whose arguments held nothing from the results before them. "+
			"Asking at once would save %s %s.", words.Count(len(trips), "model call"),
			words.List(overlap.Names(s.Timeline, reads), 3), bound, s.ofActive(stake)),
		Next: `allow parallel tool calls, and add to the system prompt: "` + line + `"`,
	}
	if s.ofCodingAgent() {
		f.Next = s.agent().instruct(line)
	}
	return f
}
