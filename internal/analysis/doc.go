// Package analysis is the one model of a measured run, which every file, report and
// picture is drawn from. [New] takes spans through the packages below it:
//
//	passes     splits work that was repeated
//	tree       puts each span under its parent
//	repair     mends what producers leave out, or say twice
//	turns      finds the turns
//	timeline   gives each instant to one stage and one owner
//	findings   says what the run shows
//
// The methods of [Run] then sum it up by callee, turn, prompt and folder. Package whatif
// predicts from its timeline.
package analysis
