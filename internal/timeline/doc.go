// Package timeline turns spans into stage times, calls and occupancy.
//
// It is pure: it does no I/O, changes no span, and gives the same result for
// the same spans in any order, in O(n log n). Every figure that stagebar shows
// comes from here, so a live run and one read back from a file agree.
package timeline
