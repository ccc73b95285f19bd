package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// While a call waits for a yes or a no, and no other work goes on, the agent is held up. That is
// no part of the active time, but it is a part of how long a prompt takes.
//
// Someone who is at lunch is not waiting for the agent. So the finding's weight counts each wait
// only up to longestAttended, and one dialog left open overnight does not outrank all else.

const longestAttended = 5 * time.Minute

// approvals reports which calls kept asking for a person's approval, and how long that held the agent up.
func (s subject) approvals() Finding {
	owner := s.owner(work.Wait, work.OwnerApproval)
	var waited, attended time.Duration
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Name == work.OwnerApproval {
			waited, attended = plus(waited, n.Length()), plus(attended, min(n.Length(), longestAttended))
		}
	}
	if owner.Time < time.Second || !s.hasShare(min(attended, owner.Time), notableShare) {
		return Finding{}
	}
	f := Finding{
		Stake: owner.Time, weight: min(attended, owner.Time),
		Text: fmt.Sprintf("The agent was held up for %s by %s for your approval",
			words.Time(owner.Time), words.Count(owner.Count, "wait")),
	}
	switch shares := owner.Processes; {
	case len(shares) == 1:
		f.Text += ", of " + shares[0].Name
	case len(shares) > 1:
		f.Text += ": " + listShares(shares, "time")
	}
	f.Text += fmt.Sprintf(". It worked for %s.", words.Time(s.active))
	f.Next = s.approvalAdvice(owner)
	return f
}

// approvalAdvice allows nothing but a command that builds, tests or only reads.
func (s subject) approvalAdvice(owner timeline.Owner) string {
	agent := s.agentOf(named(work.OwnerApproval))
	notify := "so that a question does not sit unseen, " + agent.Notify
	for _, share := range owner.Processes {
		if ratio(share.Time, owner.Time) >= notableShare && command.IsHarmless(share.Name) {
			allow := fmt.Sprintf(agent.Allow, share.Name)
			if ratio(share.Time, owner.Time) < ownsShare {
				allow += "; and " + notify
			}
			return allow
		}
	}
	return "these may change things, so keep the question; " + notify
}

// listShares names the largest few of an owner's processes, each with its time and, if known, its count.
func listShares(shares []timeline.Share, noun string) string {
	texts := make([]string, len(shares))
	for i, share := range shares {
		texts[i] = fmt.Sprintf("%s (%s)", share.Name, words.Time(share.Time))
		if share.Runs > 1 {
			texts[i] = fmt.Sprintf("%s (%s, %s)", share.Name, words.Time(share.Time), words.Count(share.Runs, noun))
		}
	}
	return words.List(texts, 3)
}
