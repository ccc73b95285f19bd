package findings

import (
	"fmt"
	"math"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// A finding's stake is the part of the run's active time that went on what the finding
// names. It is a cost, not a saving: a fix may win back only some of it.
//
// A moment in which several things ran is divided among them, so a stake is never more
// than the active time. The timeline's own times, of a stage or an owner, are divided
// already. A rule that adds up parts of calls passes the sum through wallTime.

// The shares of the active time from which a rule reports.
const (
	ownsShare    = 0.5
	largeShare   = 0.2
	notableShare = 0.1
	leastShare   = 0.05
)

// noise is the delay that a busy machine explains as well as any cause does.
const noise = 20 * time.Millisecond

// wallTime turns time that was added up over calls into a stake.
func (s subject) wallTime(callTime time.Duration) time.Duration {
	return min(scale(callTime, s.wallPerCallTime), s.active)
}

// wallPerCallTime returns the time in which any call ran, over the sum of the calls'
// lengths. That is 1 in a serial run, and here 8/12:
//
//	|======|      |==|
//	  |====|
func wallPerCallTime(calls []timeline.Call) float64 {
	var covered, sum float64
	coveredUntil := int64(math.MinInt64)
	for c := range activeCalls(calls) {
		sum += float64(c.Length())
		if c.End > coveredUntil {
			covered += float64(min(c.End-max(c.Start, coveredUntil), int64(c.Length())))
			coveredUntil = c.End
		}
	}
	return covered / max(sum, 1)
}

// hasShare reports whether part is at least that share of the active time.
func (s subject) hasShare(part time.Duration, share float64) bool {
	return part > 0 && float64(part) >= share*float64(s.active)
}

// matters reports whether a stake is worth the reader's attention.
func (s subject) matters(stake time.Duration) bool {
	return stake >= noise && s.hasShare(stake, leastShare)
}

func (s subject) ofActive(part time.Duration) string {
	return fmt.Sprintf("%s, %s of the active time", words.Time(part), words.Share(part, s.active))
}
