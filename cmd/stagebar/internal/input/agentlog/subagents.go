package agentlog

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/names"
)

// maxCandidates bounds the search to the turns and the tools that began last.
const maxCandidates = 256

// longestLaunch is how long after its tool was asked for a sub-agent may begin.
const longestLaunch = int64(time.Minute)

// mayHaveSubAgents reports whether another log may add to a turn.
func (t *Turn) mayHaveSubAgents() bool {
	return slices.ContainsFunc(t.Tools, t.startsSubAgent) ||
		slices.ContainsFunc(t.Replies, func(r *Reply) bool { return r.Purpose == names.PurposeCompaction })
}

// lacksSubAgent reports whether a call started a sub-agent whose lines were not among those read.
func (t *Turn) lacksSubAgent(call *Tool) bool {
	return call.AgentID != "" && !slices.ContainsFunc(t.subAgents, func(sub *Turn) bool { return sub.host == call })
}

// placeSubAgents puts each sub-agent's turn into the one that started it. It returns the
// turns that are in no other: the main agent's, and those whose parent's log was not given.
func placeSubAgents(turns []*Turn) (outermost []*Turn) {
	// By start, since a sub-agent can start others.
	slices.SortStableFunc(turns, func(a, b *Turn) int { return cmp.Compare(a.Start, b.Start) })
	earlier := map[string][]*Turn{} // by session
	for _, t := range turns {
		switch {
		case t.SubAgent != nil && t.joinsAny(earlier[t.SubAgent.Parent]):
		case t.SubAgent != nil && t.Replies[0].Purpose == names.PurposeCompaction:
			t.SubAgent = nil
			fallthrough
		default:
			outermost = append(outermost, t)
		}
		if t.mayHaveSubAgents() {
			earlier[t.Session] = append(earlier[t.Session], t)
		}
	}
	return outermost
}

// joinsAny finds a sub-agent's place among the turns that began before it.
func (t *Turn) joinsAny(earlier []*Turn) bool {
	earlier = earlier[max(len(earlier)-maxCandidates, 0):]
	if t.Replies[0].Purpose == names.PurposeCompaction {
		return slices.ContainsFunc(earlier, t.describesCompaction)
	}
	var parent *Turn
	nearest := int64(math.MaxInt64)
	for _, candidate := range earlier {
		before := sort.Search(len(candidate.Tools), func(i int) bool {
			return candidate.Tools[i].Asked > t.Start+QuickestCall
		})
		for _, call := range candidate.Tools[max(before-maxCandidates, 0):before] {
			if distance, fits := t.distanceTo(candidate, call); fits && distance <= nearest {
				parent, t.host, nearest = candidate, call, distance
			}
		}
	}
	if parent == nil {
		return false
	}
	parent.subAgents = append(parent.subAgents, t)
	t.SubAgent.Type = cmp.Or(t.SubAgent.Type, t.host.AgentType)
	return true
}

// distanceTo says how well a call fits as the one that started a sub-agent. An id that both
// have beats the times, and a call that was still open beats one that had left its work running.
func (t *Turn) distanceTo(parent *Turn, call *Tool) (distance int64, fits bool) {
	const leftRunning = math.MaxInt64 / 2
	end := cmp.Or(call.End, call.Asked+longestLaunch) // A log that is still being written ends before a sub-agent's.
	switch {
	case call.ID == t.SubAgent.CallID, call.AgentID != "" && call.AgentID == t.SubAgent.ID:
		return 0, true
	case !parent.startsSubAgent(call), call.AgentID != "" && t.SubAgent.ID != "", t.Start > max(parent.End, end):
		return 0, false
	case end < t.Start:
		return leftRunning + t.Start - call.Asked, true
	}
	return 1 + max(t.Start-call.Asked, 0) + max(end-t.End, t.End-end), true
}

// describesCompaction reports whether t is the record of one of a turn's compactions, which
// some versions keep in a log of its own. If so, that gets its tokens.
func (t *Turn) describesCompaction(parent *Turn) bool {
	own := t.Replies[len(t.Replies)-1]
	for _, r := range parent.Replies {
		if r.Purpose == names.PurposeCompaction && own.End > r.Start && own.End <= r.End+leastApproval {
			r.Usage, r.Model, r.CacheLife = own.Or(r.Usage), cmp.Or(own.Model, r.Model), own.CacheLife
			return true
		}
	}
	return false
}

// place is a turn that has been written.
type place struct {
	interval.Interval
	key string
}

// turnAt returns the key of the turn that was under way at a time, or nothing.
func turnAt(turns []place, at int64) string {
	for _, turn := range slices.Backward(turns) {
		if turn.Start <= at && at <= turn.End {
			return turn.key
		}
	}
	return ""
}
