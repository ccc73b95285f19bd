package findings

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/words"
)

// heldBack finds a server's queue in a burst. Calls sent together arrive in any
// order, so their loads say nothing. But one that waited for a slot gets its first
// output just the usual wait after another has ended.
func (s subject) heldBack(requests []request) Finding {
	usual, ends := time.Duration(math.MaxInt64), make([]int64, len(requests))
	for i, r := range requests {
		wait, _ := r.wait()
		usual, ends[i] = min(usual, wait), r.End
	}
	slices.Sort(ends)
	// Unless the reply is streamed, one slow call may just have had more to do.
	leeway, enough := int64(max(noise/2, usual/8)), 2
	if requests[0].Has(span.Streamed) {
		leeway, enough = int64(noise+usual/8), 1
	}
	// Where calls end all the time, anything comes just after an end.
	var covered int64
	for i := 1; i < len(ends); i++ {
		covered += min(ends[i]-ends[i-1], 2*leeway)
	}
	if 2*covered > ends[len(ends)-1]-requests[0].sent {
		return Finding{}
	}

	var slow, held int
	var lost, longest time.Duration
	for _, r := range requests {
		wait, _ := r.wait()
		if wait <= scale(usual, 1.5)+noise {
			continue
		}
		slow++
		freed := r.sent + int64(wait-usual)
		if at, _ := slices.BinarySearch(ends, max(freed-leeway, r.sent)); at < len(ends) && ends[at] <= freed+leeway && ends[at] < r.End {
			held, lost, longest = held+1, lost+wait-usual, max(longest, wait)
		}
	}
	if held < enough || 5*held < 4*slow {
		return Finding{}
	}
	return Finding{
		Stake: s.shareOfCalls(lost),
		Text: fmt.Sprintf("With up to %d in flight, the first output of %s came only after another had ended: after up to %s, against %s.",
			peakLoad(requests), words.Count(held, "call"), words.Time(longest), words.Time(usual)),
		Next: serverQueueCure,
	}
}
