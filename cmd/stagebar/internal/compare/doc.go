// Package compare says what changed between two runs, and whether it is more than noise.
//
//	side, sample, outside    an input becomes a [Side]: its passes, and their turns
//	basis, change, diff      [New] chooses which are the samples, and package stats tests each measure
//	settings                 what else differs, since a comparison has one variable
//	gate, health, slowest    [Diff.Judge] gives a gate's verdict
//	stopping, trial          when try has made enough passes, and what it then says
//	sentences, tables        what is said, which text and markdown both write
package compare
