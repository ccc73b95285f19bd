// Package whatif predicts what a change would buy. A timeline and a change go
// in; the wall time and the stages of the changed run come out.
package whatif
