package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// leastEquals is how many calls it takes to know what is usual.
	leastEquals = 4
	// An outlier takes outlierFactor times the usual, and at least leastExcess more. It
	// also takes scatterFactor times as long as the slower of the others do, and as its
	// own amount of work would suggest.
	outlierFactor = 5
	scatterFactor = 3.5
	leastExcess   = 400 * time.Millisecond
	// rareShare is the share of the calls that can be outliers. More are a pattern.
	rareShare = 0.25
)

// yardstick measures one part of a call, and says how much work went into it.
type yardstick struct {
	length func(request) time.Duration
	work   []func(request) int64
	name   func(request) string
}

var yardsticks = []yardstick{
	{request.wait, []func(request) int64{request.uncached, request.awaited}, request.waitName},
	{flowing, []func(request) int64{request.output}, func(request) string { return "the stream" }},
}

// flowing returns the length of a stream without its longest silence, which is stall's matter.
func flowing(r request) time.Duration { return max(r.stream()-longestGap(r), 0) }

// outlier speaks where a few calls were far slower than their equals.
func (s subject) outlier() Finding {
	return s.bestOfPeers(func(peers []request) (best Finding) {
		if len(peers) < leastEquals || peers[0].Stage != work.Wire {
			return Finding{}
		}
		for _, y := range yardsticks {
			best = larger(best, s.outliersBy(y, peers))
		}
		return best
	})
}

func (s subject) outliersBy(y yardstick, peers []request) Finding {
	lengths := sampleOf(peers, y.length)
	usual := lengths.median()
	limit := max(scale(usual, outlierFactor), scale(lengths.quantile(1-rareShare), scatterFactor), plus(usual, leastExcess))
	usualWork := make([]int64, len(y.work))
	for i, work := range y.work {
		usualWork[i] = sampleOf(peers, work).median()
	}

	var outliers int
	var lost time.Duration
	var worst request
	for _, r := range peers {
		if y.length(r) < limit {
			continue
		}
		if r.Kind == work.ModelCall && r.output() == 0 && (r.isWhole() || y.length(r) != r.wait()) {
			continue // For all we know, its reply was that much longer.
		}
		moreWork := 1.0
		for i, work := range y.work {
			moreWork = max(moreWork, ratio(work(r), max(usualWork[i], 1)))
		}
		if y.length(r) < scale(usual, scatterFactor*moreWork) {
			continue
		}
		outliers++
		lost = plus(lost, y.length(r)-usual)
		if outliers == 1 || y.length(r) > y.length(worst) {
			worst = r
		}
	}
	if !s.matters(s.onTheWall(lost)) {
		return Finding{}
	}
	f := Finding{
		Stake: s.onTheWall(lost),
		Text: fmt.Sprintf("One of %s to %s was far slower than its equals: in %s %s took %s, against the usual %s.",
			words.Count(len(peers), "call"), worst.target(), s.place(worst), y.name(worst), words.Time(y.length(worst)), words.Time(usual)),
		Next:   "look at the server or the network at that moment; a timeout with a retry bounds such a wait",
		NotYet: "change the request: its equals were quick",
	}
	switch {
	case outliers > 1:
		f.Text += fmt.Sprintf(" It and %d more like it lost %s.", outliers-1, words.Time(lost))
	case worst.row == peers[0].row:
		f.Next = "it was the first, so see whether the server had to start or to load the model, and keep it warm"
	}
	return f
}
