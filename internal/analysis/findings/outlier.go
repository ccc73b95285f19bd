package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Peers take about the same time for the same work. One that takes many times as long,
// with no more to read or to write, met trouble in the server or the network. The wait
// and the stream depend on different work, so each is compared by itself.

const (
	// leastPeers is how many calls it takes to know what is usual.
	leastPeers = 4
	// An outlier takes outlierFactor times the usual, and at least leastExcess more. It
	// also takes scatterFactor times as long as the slower of the others do, and as its
	// own amount of work would suggest.
	outlierFactor = 5
	scatterFactor = 3.5
	leastExcess   = 400 * time.Millisecond
	// rareShare is the share of the calls that can be outliers. More are a pattern.
	rareShare = 0.25
)

// callPart is the wait or the stream of a call.
type callPart struct {
	length func(request) time.Duration
	work   []func(request) int64 // the sizes that would justify a greater length
	name   func(request) string
}

var callParts = []callPart{
	{request.wait, []func(request) int64{request.uncached, request.awaited}, request.waitName},
	{streamWithoutGap, []func(request) int64{request.output}, func(request) string { return "the stream" }},
}

// streamWithoutGap returns the length of a stream without its longest silence, which is left to stall.
func streamWithoutGap(r request) time.Duration { return max(r.stream()-longestGap(r), 0) }

// outlier reports where a few calls were far slower than their peers.
func (s subject) outlier() Finding {
	return s.bestOfPeers(func(peers []request) (best Finding) {
		if len(peers) < leastPeers || peers[0].Stage != work.Wire {
			return Finding{}
		}
		for _, part := range callParts {
			best = larger(best, s.outliersBy(part, peers))
		}
		return best
	})
}

func (s subject) outliersBy(part callPart, peers []request) Finding {
	lengths := sampleOf(peers, part.length)
	usual := lengths.median()
	limit := max(scale(usual, outlierFactor), scale(lengths.quantile(1-rareShare), scatterFactor),
		plus(usual, leastExcess))
	usualWork := make([]int64, len(part.work))
	for i, work := range part.work {
		usualWork[i] = sampleOf(peers, work).median()
	}

	var outliers int
	var lost time.Duration
	var worst request
	for _, r := range peers {
		if part.length(r) < limit {
			continue
		}
		includesGeneration := r.isWhole() || part.length(r) != r.wait()
		if r.Kind == work.ModelCall && r.output() == 0 && includesGeneration {
			continue // The size of its reply is unknown, and may have been that much larger.
		}
		moreWork := 1.0
		for i, work := range part.work {
			moreWork = max(moreWork, ratio(work(r), max(usualWork[i], 1)))
		}
		if part.length(r) < scale(usual, scatterFactor*moreWork) {
			continue
		}
		outliers++
		lost = plus(lost, part.length(r)-usual)
		if outliers == 1 || part.length(r) > part.length(worst) {
			worst = r
		}
	}
	if !s.matters(s.wallTime(lost)) {
		return Finding{}
	}
	f := Finding{
		Stake:    s.wallTime(lost),
		Evidence: inCalls(worst),
		Text: fmt.Sprintf("One of %s to %s was far slower than its equals: in %s %s took %s, against the usual %s.",
			words.Count(len(peers), "call"), worst.target(), s.place(worst),
			part.name(worst), words.Time(part.length(worst)), words.Time(usual)),
		Next:   "look at the server or the network at that moment; a timeout with a retry bounds such a wait",
		NotYet: "change the request: its equals were quick",
	}
	switch {
	case outliers > 1:
		f.Text += fmt.Sprintf(" It and %d more like it lost %s.", outliers-1, words.Time(lost))
	case worst.index == peers[0].index:
		f.Next = "it was the first, so see whether the server had to start or to load the model, and keep it warm"
	}
	return f
}
