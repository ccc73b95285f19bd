package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// The right size for a client's limiter is the number of the server's slots: fewer leave the server
// idle, and more only move the queue there. But a run shows the server's slots only if it went past
// them. Until then, a limiter that holds calls back is too small as far as anyone can tell.

// limiter sums up the calls that took a slot in the limiters of one size.
type limiter struct {
	size, calls, held int
	wanted            int // the most calls that had a slot or waited for one
	queued, total     time.Duration
}

// limiters returns those of the run, the smallest first.
func (s subject) limiters() (limiters []limiter) {
	bySize, ends := map[int]limiter{}, map[int][]int64{}
	for _, c := range s.Calls {
		size := int(c.Facts().Slots.N())
		if size <= 0 || c.Within >= 0 && s.Nodes[c.Within].Facts().Slots.Known() {
			continue
		}
		l, queued := bySize[size], time.Duration(c.Facts().Phases[work.Queue].N())
		if queued >= time.Millisecond {
			l.held++
		}
		over, _ := slices.BinarySearch(ends[size], c.Start+1)
		at, _ := slices.BinarySearch(ends[size][over:], c.End)
		ends[size] = slices.Insert(ends[size][over:], at, c.End)
		l.size, l.calls, l.wanted = size, l.calls+1, max(l.wanted, len(ends[size]))
		l.queued, l.total = plus(l.queued, queued), plus(l.total, c.Length())
		bySize[size] = l
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		limiters = append(limiters, bySize[size])
	}
	return limiters
}

// tooSmall reports the limiter that held calls back the longest, where the server kept up.
func (s subject) tooSmall(limiters []limiter) (best Finding) {
	for _, l := range limiters {
		if ratio(l.queued, l.total) < largeShare || l.wanted <= l.size {
			continue
		}
		text := fmt.Sprintf("The limiter of %d is too small, as far as this run shows. Up to %d calls wanted a slot, and %d "+
			"of %d waited for one, for %s in all. With %d in flight the server showed no queue.",
			l.size, l.wanted, l.held, l.calls, words.Time(l.queued), l.size)
		next := min(l.wanted, max(2*l.size, 4))
		best = larger(best, s.queueFinding(l.queued, text, fmt.Sprintf(
			"try %d, which stagebar whatif --cap %d prices. A report on both runs shows whether the server then queues",
			next, next)))
	}
	return best
}

// judgeLimiters adds to the finding of a server's slots what they say of each limiter.
func judgeLimiters(f Finding, limiters []limiter, slots int) Finding {
	if f.empty() || len(limiters) == 0 {
		return f
	}
	var verdicts []string
	for _, l := range limiters {
		verdict := "right"
		if l.size < slots {
			verdict = "too small"
		} else if l.size > slots {
			verdict = "too large"
		}
		verdicts = append(verdicts, fmt.Sprintf("A limiter of %d is %s.", l.size, verdict))
	}
	f.Text += " " + strings.Join(verdicts, " ")
	f.Next = fmt.Sprintf("size the limiter at %d. Only more slots on the server would get more done", slots)
	return f
}
