package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/words"
)

// Where the calls of a turn add up to more than the turn's length, they ran together,
// and the difference is time that the agent has already saved. That is no cost, so the
// finding has no stake, and stands below all that have one.

// overlapPays reports where calls that ran together saved time.
func (s subject) overlapPays() Finding {
	var calls, wall time.Duration
	var peak int32
	for _, turn := range s.Turns {
		if turn.Peak > 1 {
			calls = plus(calls, max(turn.CallTime, 0))
			wall = plus(wall, turn.Wall())
			peak = max(peak, turn.Peak)
		}
	}
	if !s.matters(calls - wall) {
		return Finding{}
	}
	return Finding{
		Text: fmt.Sprintf("With up to %d in flight in one turn, %s of calls took %s of wall time.",
			peak, words.Time(calls), words.Time(wall)),
		Next:   "keep this shape",
		NotYet: "rewrite the agent",
	}
}
