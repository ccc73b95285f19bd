package findings

import (
	"fmt"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// An agent waits for each of its hooks, unless the hook is set to run in the background. The
// user wrote them, so of all an agent's time this is the easiest to win back.

// hooks reports where the agent's hooks take a notable part of the run.
func (s subject) hooks() Finding {
	owner := s.owner(work.Other, work.OwnerHooks)
	if owner.Time < leastProcessTime || !s.hasShare(owner.Time, notableShare) {
		return Finding{}
	}
	f := Finding{
		Stake:    owner.Time,
		Evidence: Evidence{Owner: owner.Name},
		Text:     fmt.Sprintf("Hooks own %s, in %s", s.ofActive(owner.Time), words.Count(owner.Count, "run")),
	}
	slowest := "the slowest hook"
	switch shares := owner.Processes; {
	case len(shares) == 1 && ratio(shares[0].Time, owner.Time) > 1-leastShare:
		f.Text, slowest = f.Text+" of "+shares[0].Name, shares[0].Name
	case len(shares) > 0:
		f.Text, slowest = f.Text+": "+listShares(shares, "run"), shares[0].Name
	}
	f.Text += "."
	if strings.Contains(slowest, " + ") {
		f.Text += " Hooks that are joined by + ran together, and cannot be timed apart."
		slowest = "the slowest of those"
	}
	f.Next = fmt.Sprintf("have %s work only on what changed, or %s", slowest, s.agentOf(named(work.OwnerHooks)).Hooks)
	s.compareWithModel(&f)
	return f
}
