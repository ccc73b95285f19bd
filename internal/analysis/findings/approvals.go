package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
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
	var attended time.Duration
	var longest *tree.Node
	byCommand := map[string]time.Duration{}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Name == work.OwnerApproval {
			length := min(n.Length(), longestAttended)
			attended, byCommand[n.Facts().Command] = plus(attended, length), plus(byCommand[n.Facts().Command], length)
			if longest == nil || n.Length() > longest.Length() {
				longest = n
			}
		}
	}
	if owner.Time < time.Second || !s.hasShare(min(attended, owner.Time), notableShare) {
		return Finding{}
	}
	f := Finding{
		Stake: owner.Time, weight: min(attended, owner.Time),
		Evidence: Evidence{Owner: owner.Name},
		Text: fmt.Sprintf("The agent was held up for %s by %s for your approval",
			words.Time(owner.Time), words.Count(owner.Count, "wait")),
	}
	shares := slices.SortedStableFunc(slices.Values(owner.Processes), func(a, b timeline.Share) int {
		return cmp.Compare(byCommand[b.Name], byCommand[a.Name])
	})
	switch {
	case len(shares) == 1:
		f.Text += ", of " + shares[0].Name
	case len(shares) > 1:
		listed := slices.Clone(shares)
		slices.SortStableFunc(listed[:min(len(listed), mostListed)], func(a, b timeline.Share) int {
			return cmp.Compare(b.Time, a.Time)
		})
		f.Text += ", of " + listShares(listed, "time")
	}
	// The list has what keeps asking, and so may hide one dialog that was left open.
	name, length := longest.Facts().Command, min(longest.Length(), owner.Time)
	isShown := owner.Count == 1 || slices.ContainsFunc(shares[:min(len(shares), mostListed)],
		func(share timeline.Share) bool { return share.Name == name && (share.Runs == 1 || share.Time < length) })
	if !isShown && length > longestAttended && ratio(length, owner.Time) >= notableShare {
		f.Text += ". One wait alone took " + words.Time(length)
		if name != "" && len(shares) > 1 {
			f.Text += ", for " + name
		}
	}
	f.Text += fmt.Sprintf(". It worked for %s.", words.Time(s.active))
	agent := s.agentOf(named(work.OwnerApproval))
	f.Next = "only builds and checks are safe to allow, so let it ask. To hear of a question at once, " + agent.Notify
	for _, share := range shares {
		// Nothing is allowed but a command that builds or checks the project.
		if part := ratio(byCommand[share.Name], attended); part >= leastShare && command.IsHarmless(share.Name) {
			f.Next = fmt.Sprintf(agent.Allow, share.Name)
			if command.MayBeLaunched(share.Name) {
				f.Next += "; if it is run through npx, uv run or the like, put that in front"
			}
			if part < ownsShare {
				f.Next += ". To hear of the other questions at once, " + agent.Notify
			}
			break
		}
	}
	return f
}

const mostListed = 3

// listShares names the largest few of an owner's processes, each with its time and, if known, its count.
func listShares(shares []timeline.Share, noun string) string {
	texts := make([]string, len(shares))
	for i, share := range shares {
		texts[i] = fmt.Sprintf("%s (%s)", share.Name, words.Time(share.Time))
		if share.Runs > 1 {
			texts[i] = fmt.Sprintf("%s (%s, %s)", share.Name, words.Time(share.Time), words.Count(share.Runs, noun))
		}
	}
	return words.List(texts, mostListed)
}
