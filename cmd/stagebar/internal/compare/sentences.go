package compare

import (
	"fmt"
	"strings"

	"github.com/stagebar/stagebar/internal/words"
)

// The text and the Markdown form share these sentences.

// mostListed is how many files or rules a sentence names.
const mostListed = 4

// intro says what differs between the sides, and how they are compared.
func (d *Diff) intro() (lines []string) {
	if len(d.Settings) > 0 {
		lines = append(lines, "Changed: "+listChanges(d.Settings)+".")
	}
	if len(d.Noted) > 0 {
		lines = append(lines, "The runs differ in "+listChanges(d.Noted)+".")
	}
	lines = append(lines, d.ruleChanges()...)
	if len(lines) == 0 {
		lines = append(lines, "No recorded setting changed.")
	}
	if d.Unit == PerTurn {
		lines = append(lines, fmt.Sprintf(
			"The sides have %d and %d turns. The times are for each turn, with its share of those between and around them.",
			d.Before.Turns.N(), d.After.Turns.N()))
	}
	before, after := d.Before.Samples, d.After.Samples
	switch {
	case len(d.Times) == 0:
	case !d.Tested:
		lines = append(lines, fmt.Sprintf(
			"The change is untested: the sides have %d and %d samples, and a test needs %d each.", before, after, MinSamples))
	case d.basis.ofTurns:
		lines = append(lines, fmt.Sprintf(
			"Means of %d and %d turns, with the slowest 5%% capped; ~ is a change within the noise.", before, after))
	case d.Unit == PerTurn:
		lines = append(lines, fmt.Sprintf("Medians of %d and %d samples; ~ is a change within the noise.", before, after))
	default:
		lines = append(lines, fmt.Sprintf(
			"Medians of %d and %d samples; ~ is a change within the noise. Each bar is the sample with the median wall time.",
			before, after))
	}
	return lines
}

func (d *Diff) ruleChanges() (lines []string) {
	for i, rules := range [][]string{d.RulesAdded, d.RulesRemoved} {
		if len(rules) > 0 {
			lines = append(lines, fmt.Sprintf("%s %s: %s",
				words.Count(len(rules), "ignore rule"), []string{"added", "removed"}[i], words.List(rules, mostListed)))
		}
	}
	return lines
}

// ending returns the sentences on the prompt's files and on the gate.
func (d *Diff) ending() (lines []string) {
	for i, paths := range [][]string{d.Entered, d.Left} {
		if len(paths) > 0 {
			lines = append(lines, fmt.Sprintf("%s %s the prompt: %s",
				words.Count(len(paths), "file"), []string{"entered", "left"}[i], words.List(paths, mostListed)))
		}
	}
	if d.Entered != nil && len(lines) == 0 {
		lines = append(lines, "The same files are in both prompts.")
	}
	return lines
}

// verdict returns the gate's line, if there is a gate.
func (d *Diff) verdict() []string {
	if d.Gate == nil {
		return nil
	}
	verdict := fmt.Sprintf("Gate: %s: %s", d.Gate.Outcome, strings.Join(d.Gate.Reasons, "; "))
	return []string{strings.TrimSuffix(verdict, ": ") + "."}
}
