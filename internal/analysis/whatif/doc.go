// Package whatif predicts what a change would buy. A timeline and a change go in; the
// wall time and the stages of the changed run come out.
//
// Scaling a stage's total would be wrong wherever work overlaps. Halving the first model
// call saves nothing, since the next one waits for the tool too:
//
//	recorded   |--model--|      |-model-|
//	           |------tool------|
//
// So the run becomes a graph of what waited for what, and its length is the longest path:
//
//  1. steps.go picks the spans that can hold others back, and gaps.go places those seen from outside.
//  2. links.go notes what the calls themselves say that they waited for, and order.go infers
//     the rest from the times. graph.go turns both into edges, which know of no change.
//  3. scaling.go gives each edge its length under a change, and overlap.go moves some.
//  4. path.go takes the longest path, on which calls wait for the slots in queues.go.
//
// A trace records times, not causes, so the second of these is an inference. [Doubts] says
// where it is a poor one.
package whatif
