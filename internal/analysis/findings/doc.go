// Package findings reads a timeline for what to try next. A timeline goes in,
// and a ranked list of findings comes out, each with its evidence, a next step
// and the time at stake.
//
// Wrong advice is worse than none, so each rule asks for clear evidence and is
// otherwise silent. A rule is a method of subject, in a file with the rules of
// its family. [Of] runs them all, and rank.go settles which of them are shown.
package findings
