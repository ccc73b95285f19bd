package clock

import (
	"sync/atomic"
	"time"
)

// maxDrift is how far stamps may stray from the wall clock, which the agent's
// own spans use.
const maxDrift = 100 * time.Microsecond

var anchor atomic.Pointer[time.Time]

// Now returns the current time, measured from one reading of the wall clock.
func Now() time.Time {
	if base := anchor.Load(); base != nil {
		// A thread that is paused inside time.Now makes one reading drift. If the next drifts
		// too, the wall clock has been set, and a new anchor is needed.
		for range 2 {
			now := time.Now()
			steady := base.Add(now.Sub(*base))
			if time.Duration(steady.UnixNano()-now.UnixNano()).Abs() <= maxDrift {
				return steady
			}
		}
	}
	now := time.Now()
	anchor.Store(&now)
	return now
}
