package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A model sends its tokens at a fairly even pace. One long gap after the first token is
// therefore not slow decoding: something held the stream up.
//
//	|-- wait --|||||||||          gap          |||||||

const (
	// A silence of at least shortStall is a stall if it is stallContrast times that
	// of the model's smoother calls. Some servers always send in bursts.
	shortStall    = 500 * time.Millisecond
	stallContrast = 5
	// One of at least longStall needs no comparison, if it is half of its stream.
	longStall = time.Second
)

func longestGap(r request) time.Duration {
	return min(time.Duration(r.Facts().LongestGap.N()), r.Length())
}

// stall reports where a stream fell silent after its first token. It also reads the
// calls that failed or never ended, since a stall is often how they did.
func (s subject) stall() Finding {
	streams := requestsOf(s.Calls, func(c timeline.Call) bool {
		return c.Kind == work.ModelCall && c.Facts().LongestGap.Known()
	})
	var stalls int
	var lost time.Duration
	var worst request
	for _, requests := range groupBy(streams, request.target) {
		usual := sampleOf(requests, longestGap).quantile(0.25)
		for _, r := range requests {
			gap := longestGap(r)
			standsOut := gap >= shortStall && gap >= scale(usual, stallContrast)
			fillsStream := gap >= longStall && gap >= r.stream()/2
			if !standsOut && !fillsStream {
				continue
			}
			stalls++
			lost = plus(lost, gap)
			if stalls == 1 || gap > longestGap(worst) || gap == longestGap(worst) && r.index < worst.index {
				worst = r
			}
		}
	}
	if !s.matters(s.wallTime(lost)) {
		return Finding{}
	}
	f := Finding{
		Stake:    s.wallTime(lost),
		Evidence: inCalls(worst),
		Text: fmt.Sprintf("%s fell silent for %s in mid-stream, in %s.",
			worst.target(), words.Time(longestGap(worst)), s.place(worst)),
		Next: "look for what held the stream up: a gateway that buffers, the network or the server; " +
			"an idle timeout with a retry bounds it",
		// The tokens that did come were not slow.
		NotYet: "shorten the replies, or buy a faster model",
	}
	if stalls > 1 {
		f.Text += fmt.Sprintf(" In all, %d of %s stalled, for %s.",
			stalls, words.Count(len(streams), "stream"), words.Time(lost))
	}
	if worst.Facts().ReasoningTokens.N() > worst.output()/2 {
		f.Next = "that call was mostly reasoning, which a server may do in silence; " +
			"if less reasoning does not help, " + f.Next
	}
	return f
}
