// Package timeline shares out a run's time. Spans go in; out come the time of each stage and
// of its owners, the calls, the turns and occupancy.
//
// [Analyze] first has package repair make one node of each call, and package turns divide the
// tree. Then it sweeps the run twice, in order of time. share.go gives each instant in equal
// parts to the innermost staged spans that are open. flight.go counts the calls in flight.
// Beside those it adds up tokens, the parts of prompts, and the processes that a command ran.
//
// It does no I/O and changes no span, so a live run and one read back from a file agree. The
// order of the spans does not matter, as long as they have ids and the copies of one differ
// in their times. The sweeps take O(n log n), and more only where many processes run at once.
//
// Other figures are worked out from a [Timeline] elsewhere: those of each callee and of
// repeated passes in package analysis, and the rest in findings and whatif.
package timeline
