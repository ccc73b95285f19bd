// Package whatif predicts what a change would buy. A timeline and a change go in; the
// wall time and the stages of the changed run come out.
//
// Scaling a stage's total would be wrong wherever work overlaps. Halving the first model
// call saves nothing, since the next one waits for the tool too:
//
//	recorded   |--model--|      |-model-|
//	           |------tool------|
//
// So the run is replayed:
//
//  1. graph.go and links.go work out what waited for what. No change alters that.
//  2. scaling.go gives each stretch of a step's own time its new length.
//  3. replay.go and siblings.go start each step as long after what it waited for as before.
//  4. limiter.go makes calls wait for the slots of their limiter.
//
// A trace records times, not causes, so the first of these is a guess. [Doubts] says where
// it is a poor one.
package whatif
