package whatif

import (
	"math/rand/v2"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// everyPath tries each path into a point.
func everyPath(arcs []arc, to point) (longest int64) {
	for _, a := range arcs {
		if a.to == to {
			longest = max(longest, everyPath(arcs, a.from)+a.length)
		}
	}
	return longest
}

func TestTheLongestPathIsTheLongestOfAll(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		names := r.Perm(2 + r.IntN(12))
		var arcs []arc
		for range r.IntN(30) {
			if a, b := r.IntN(len(names)), r.IntN(len(names)); a < b {
				arcs = append(arcs, arc{from: point(names[a]), to: point(names[b]), length: r.Int64N(10)})
			}
		}
		for to, got := range longestPaths(len(names), arcs) {
			testkit.Equal(t, got, everyPath(arcs, point(to)))
		}
	}
}

// Job i arrives at point 3i+1, has its slot at 3i+2, and frees it at 3i+3.
func TestSlotsGoAsTheyDoTickByTick(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		slots, arrivals := &pool{1 + r.IntN(3)}, r.Perm(30)[:1+r.IntN(10)]
		var arcs []arc
		work := make([]int64, len(arrivals))
		for i, at := range arrivals {
			p := point(3 * i)
			work[i] = 1 + r.Int64N(15)
			arcs = append(arcs, arc{from: 0, to: p + 1, length: int64(at)},
				arc{from: p + 1, to: p + 2, pool: slots, frees: p + 3}, arc{from: p + 2, to: p + 3, length: work[i]})
		}
		times := longestPaths(3*len(arrivals)+1, arcs)

		var line []int
		for tick, left := 0, len(arrivals); left > 0; tick++ {
			for i, at := range arrivals {
				if at == tick {
					line = append(line, i)
				}
			}
			var still []int
			for place, i := range line {
				if place < slots.size {
					work[i]--
				}
				if work[i] > 0 {
					still = append(still, i)
				} else {
					testkit.Equal(t, times[3*i+3], int64(tick+1))
					left--
				}
			}
			line = still
		}
	}
}
