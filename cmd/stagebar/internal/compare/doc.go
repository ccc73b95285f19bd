// Package compare says what changed between two runs, and whether it is more than noise.
//
// Each input becomes a [Side], which is a list of passes and their turns. [New] chooses
// which of the two are the samples, and tests each measure on them. [Diff.Judge] turns
// that into a gate's verdict, and the rest writes it as text or Markdown.
package compare
