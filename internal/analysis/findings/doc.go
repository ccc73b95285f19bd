// Package findings reads a timeline for what to try next. A timeline goes in,
// and a ranked list of findings comes out, each with its evidence, a next step
// and its stake.
//
// Wrong advice is worse than none, so each rule asks for clear evidence and
// otherwise reports nothing.
//
// A finding is one file and one row. The file is named after its id, begins with
// the model that the rule rests on, and holds the rule. The row, in rules.go, says
// which other findings it explains. From that, rank.go settles which are shown.
package findings
