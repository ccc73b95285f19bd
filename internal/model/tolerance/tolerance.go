// Package tolerance says how far apart two recorded times may be and still mean one
// instant. There is a figure for each cause. All are in nanoseconds.
package tolerance

import "time"

const (
	// Rounding is for producers that keep whole milliseconds, as JavaScript's SDK does
	// for the start of a span. It applies wherever two spans' times are compared.
	Rounding = int64(time.Millisecond)

	// Skew is how far the agent's clock may be ahead of the proxy's. It is wide, since
	// a tool that is not matched across the two is counted twice, but less than a model
	// takes to ask for the next tool.
	Skew = int64(100 * time.Millisecond)

	// Backdating is how far a child process's span may seem to start before the pass
	// that ran the process. The cause is that of Skew, but the figure is narrow: all
	// that it lets through is added to the pass's length.
	Backdating = int64(10 * time.Millisecond)
)

// LateEnd returns how long after a span of that length one inside it may end. No clock
// is at fault: the inner span of a stream ends only when someone closes the stream.
func LateEnd(length int64) int64 { return length / 100 }
