// Package clock stamps stagebar's spans so that their Unix times keep the order
// of the monotonic clock.
//
// time.Now reads the wall clock and the monotonic clock one after the other,
// and a thread can be paused in between. Two calls that ran back to back can
// then seem to overlap once their times are written as Unix nanoseconds.
package clock
