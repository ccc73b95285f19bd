package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/words"
)

// The shares of the active time from which a rule reports.
const (
	ownsShare    = 0.5
	largeShare   = 0.2
	notableShare = 0.1
	leastShare   = 0.05
)

// noise is the delay that a busy machine explains as well as any cause does.
const noise = 20 * time.Millisecond

// wallTime turns time that was added up over parallel calls into wall time.
func (s subject) wallTime(callTime time.Duration) time.Duration {
	return min(scale(callTime, s.overlap), s.active)
}

// hasShare reports whether part is at least that share of the active time.
func (s subject) hasShare(part time.Duration, share float64) bool {
	return part > 0 && float64(part) >= share*float64(s.active)
}

// matters reports whether a saving is worth the reader's attention.
func (s subject) matters(saving time.Duration) bool {
	return saving >= noise && s.hasShare(saving, leastShare)
}

// larger returns the finding with more at stake.
func larger(a, b Finding) Finding {
	if a.empty() || !b.empty() && b.Stake > a.Stake {
		return b
	}
	return a
}

func (s subject) ofActive(part time.Duration) string {
	return fmt.Sprintf("%s, %s of the active time", words.Time(part), words.Share(part, s.active))
}
