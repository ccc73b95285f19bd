package timeline

import (
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// CallNumbers returns the number of each of Calls: its place among its turn's calls of the same kind,
// from 1. So a call has one number, whether a report is of a month or of that turn alone.
func (t *Timeline) CallNumbers() []int32 {
	numbers, counts := make([]int32, len(t.Calls)), make([][work.HTTPCall + 1]int32, len(t.Turns))
	for i, c := range t.Calls {
		counts[c.Turn][c.Kind]++
		numbers[i] = counts[c.Turn][c.Kind]
	}
	return numbers
}

// Backoff returns when the sleep after a failed attempt ended, if one followed it.
func (t *Timeline) Backoff(node int32) (woke int64, slept bool) {
	woke, slept = t.backoffs[node]
	return woke, slept
}

// Rank returns a staged node's claim to an instant. It is 0 for measured work, which comes first. A node
// owns time only while none of a lower rank does.
func Rank(n *tree.Node) int { return rankOf(n) }
