package timeline

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
)

// An inferred tool is an upper bound, and so yields to the work and the waits that were measured in its
// own turn. Another turn's say nothing of it, so beside those it ranks as measured work does.
//
//	turn 0   |--model--|------inferred------|
//	turn 1          |------model------|
//	owner    |  model  |  half each   | tool|

// turnRanks is what one turn has open.
type turnRanks struct {
	outranking int     // its owners of a rank above inferredWork
	inferred   []int32 // its inferred tools that own time, or would
}

// mostRaised bounds the work of moving a turn's inferred tools between ranks. Any more stay at their own.
const mostRaised = 64

// enterRank puts a node into its tier (delta +1), or takes it out (-1).
func (s *sharing) enterRank(node int32, delta int) {
	n := &s.Nodes[node]
	rank := rankOf(n)
	if n.Turn == tree.None || len(s.ranks) < 2 || rank > inferredWork {
		s.enterTier(node, rank, delta)
		return
	}
	turn := &s.ranks[n.Turn]
	before := turn.inferredRank()
	if rank < inferredWork {
		s.enterTier(node, rank, delta)
		turn.outranking += delta
		if after := turn.inferredRank(); after != before {
			for _, tool := range turn.inferred {
				s.enterTier(tool, before, -1)
				s.enterTier(tool, after, +1)
			}
		}
		return
	}
	if at := slices.Index(turn.inferred, node); at >= 0 {
		turn.inferred, rank = slices.Delete(turn.inferred, at, at+1), before
	} else if delta > 0 && len(turn.inferred) < mostRaised {
		turn.inferred, rank = append(turn.inferred, node), before
	}
	s.enterTier(node, rank, delta)
}

func (t *turnRanks) inferredRank() int {
	if t.outranking > 0 {
		return inferredWork
	}
	return measuredWork
}

func (s *sharing) enterTier(node int32, rank, delta int) {
	tier := &s.tiers[rank]
	tier.buckets[s.filling[node]-1] += delta
	tier.count += delta
	s.ledger.move(node, tier, delta)
}
