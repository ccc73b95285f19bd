// Package timeline is the arithmetic. Spans go in, and are repaired; out come the
// time of each stage and of its owners, the calls, the turns and occupancy.
//
// It is pure: it does no I/O, changes no span, and gives the same result for
// the same spans in any order, in O(n log n). Every figure that stagebar shows
// comes from here, so a live run and one read back from a file agree.
package timeline
