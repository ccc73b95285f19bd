package findings

import (
	"fmt"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// Active time that no span puts in a stage is "other". The start-up and the processes
// that were seen explain some of it. The rest is work that nobody measured, so all
// that can be said is where it lies, and how to measure it.

// unclaimedShare is the share of the active time in no stage from which that is worth saying.
const unclaimedShare = 0.3

// unclaimed reports where much of the run is in no stage, and no other rule can name it.
func (s subject) unclaimed() Finding {
	other, holders := s.unexplained()
	// Where nothing arrived from a command, the report has better advice.
	nothingArrived := s.underRun() && len(s.Turns) == 0
	if !s.matters(other) || !s.hasShare(other, unclaimedShare) || nothingArrived {
		return Finding{}
	}
	f := Finding{
		Stake:    other,
		Evidence: Evidence{Owner: work.OwnerUnknown},
		Text:     fmt.Sprintf("No stage owns %s.", s.ofActive(other)),
		Next: "instrument the longest gaps: " + s.longestGaps(other) +
			"; or, for an agent that you cannot edit, let stagebar run name its processes",
	}
	if s.sawModel() {
		f.NotYet = "blame the model"
	}
	if !s.underRun() && !s.ofCodingAgent() {
		return f
	}
	f.Text = fmt.Sprintf("No call, and no program that was seen, explains %s.", s.ofActive(other))
	if len(holders) > 1 || !strings.HasPrefix(holders[0], work.OwnerUnknown) {
		f.Text += fmt.Sprintf(" It is in %s.", words.List(holders, 3))
	}
	f.Next = "that is the agent's own work, or something that it waits for: " +
		"see whether it changes without plugins, or in a smaller folder"
	switch {
	case !s.sawModel():
		f.Next = "no model call was seen, and they may be in this time: measure them with --proxy auto or --proxy VAR=URL"
	case s.Interactive:
		f.Text += " It may be a wait for your approval, which this agent does not record."
		f.Next = "if the agent did not ask, " + f.Next
	case !s.underRun():
		f.Text = fmt.Sprintf("The agent recorded nothing of %s.", s.ofActive(other))
		f.Next = "it may be hooks, or programs that the agent runs itself; to see those, start it with stagebar run -- " +
			s.mainAgent
	}
	return f
}

// unexplained returns the time in "other" that is neither the start-up nor a
// process's, and the owners that hold much of it.
func (s subject) unexplained() (total time.Duration, holders []string) {
	for _, owner := range s.Owners {
		// The user who asked for a count of tokens knows what that time is.
		isKnown := owner.Name == names.SpanTokens || owner.Name == work.OwnerHooks ||
			owner.Name == work.OwnerStartUp && s.sawModel()
		if owner.Stage != work.Other || isKnown {
			continue
		}
		own := owner.Time
		for _, process := range owner.Processes {
			own -= process.Time
		}
		total += own
		if s.hasShare(own, leastShare) {
			holders = append(holders, fmt.Sprintf("%s (%s)", owner.Name, words.Time(own)))
		}
	}
	if len(holders) == 0 {
		holders = []string{"many short spans"}
	}
	return total - s.Background, holders
}

func (s subject) longestGaps(other time.Duration) string {
	var gaps []string
	for _, gap := range s.Gaps {
		if gap.Inside == names.SpanTokens || len(gaps) > 0 && ratio(gap.Length, other) < leastShare {
			continue
		}
		text := fmt.Sprintf("%s at %.3fs in %q", words.Time(gap.Length), gap.At.Seconds(), gap.Inside)
		if gap.After != "" {
			text += fmt.Sprintf(" after %q", gap.After)
		}
		gaps = append(gaps, text)
	}
	return words.List(gaps, len(gaps))
}
