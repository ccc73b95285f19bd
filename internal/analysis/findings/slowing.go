package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// leastStretch is how many calls the early and the late stretch each need,
	// and sureStretch the number from which their quartiles are to be trusted.
	leastStretch = 3
	sureStretch  = 8
	// slowGrowth is how many times longer the late calls must take. Where they are
	// few it is fewGrowth, since a few calls differ that much by chance.
	slowGrowth = 1.5
	fewGrowth  = 1.8
	// promptFit is the share of the waits' variance that the prompts' sizes must explain.
	promptFit = 0.5
	// promptGrowth is how many times larger the prompt must have become, to be the cause.
	promptGrowth = 1.2
	// quartileGap is the factor by which the quicker late calls must exceed the slower early ones.
	quartileGap = 1.1
	// leastDecoded is how many tokens a stream needs to show its speed.
	leastDecoded = 10
)

// trend is a clear rise from the first calls to the last, in some order.
type trend struct {
	early, late []request
	from, to    time.Duration // their medians
}

// findTrend looks for a rise in some measure. It compares thirds, and then shorter
// stretches, which see a rise that came late.
func findTrend(peers []request, measure func(request) time.Duration) (t trend, found bool) {
	for _, parts := range []int{3, 6, 12} {
		size := len(peers) / parts
		if size < leastStretch || parts > 3 && size < sureStretch {
			break
		}
		early, late := peers[:size], peers[len(peers)-size:]
		before, after := sampleOf(early, measure), sampleOf(late, measure)
		growth := slowGrowth
		if size < sureStretch {
			growth = fewGrowth
		}
		apart := after.quantile(0.25) > scale(before.quantile(0.75), quartileGap)
		if apart && after.median()-noise > scale(before.median(), growth) {
			return trend{early, late, before.median(), after.median()}, true
		}
	}
	return trend{}, false
}

// grew reports whether the late calls had clearly more of something than the early ones.
func (t trend) grew(amount func(request) int64, factor float64) bool {
	return sampleOf(t.late, amount).median() > scale(sampleOf(t.early, amount).median(), factor)
}

// lost returns what the calls would have saved had they stayed as quick as the
// early ones. No call counts for more than twice the late ones' median, so that an
// outlier does not add to it.
func (t trend) lost(peers []request) (lost time.Duration) {
	for _, r := range peers[len(t.early):] {
		lost = plus(lost, max(min(r.wait(), scale(t.to, 2))-t.from, 0))
	}
	return lost
}

// slowing speaks where a model's calls get slower, with the prompt or over time.
func (s subject) slowing() Finding {
	return s.bestOfPeers(func(peers []request) Finding {
		if peers[0].Kind != work.ModelCall {
			return Finding{}
		}
		some := thin(peers)
		f := s.slowerWait(some)
		if f.silent() || !some[0].isWhole() { // In a whole reply, the two are the same time.
			f = larger(f, s.slowerDecoding(some))
		}
		f.Stake = s.onTheWall(scale(f.Stake, ratio(len(peers), len(some))))
		if !s.matters(f.Stake) {
			return Finding{}
		}
		return f
	})
}

// slowerWait and slowerDecoding give their stakes as the calls' time, added up.
func (s subject) slowerWait(peers []request) Finding {
	byPrompt := fitLine(peers, func(r request) (x, y float64) { return float64(r.input()), float64(r.wait()) })
	followsPrompt := byPrompt.slope > 0 && byPrompt.explained >= promptFit
	t, found := findTrend(peers, request.wait)
	if !found {
		if !followsPrompt || len(peers) < 3*sureStretch {
			return Finding{}
		}
		// In a service, short and long conversations are mixed at every moment.
		peers = slices.SortedStableFunc(slices.Values(peers), func(a, b request) int { return cmp.Compare(a.input(), b.input()) })
		t, found = findTrend(peers, request.wait)
		if !found || t.to < scale(t.from, fewGrowth) || t.grew(request.awaited, slowGrowth) {
			return Finding{}
		}
		return s.slowerWithPrompt(peers, t)
	}
	if t.grew(request.awaited, slowGrowth) {
		return Finding{} // The replies got longer, which is no fault.
	}
	at, explained := findStep(peers, request.wait)
	if followsPrompt && t.grew(request.input, promptGrowth) && byPrompt.explained >= explained {
		return s.slowerWithPrompt(peers, t)
	}
	return s.slowerOverTime(t, peers[0].waitName(), peers[at], t.lost(peers))
}

func (s subject) slowerWithPrompt(peers []request, t trend) Finding {
	size := func(requests []request) string {
		median := sampleOf(requests, request.input).median()
		if requests[0].Facts().InputTokens.Known() {
			return words.Count(median, "token")
		}
		return words.Bytes(median)
	}
	return Finding{
		Stake: t.lost(peers),
		Text: fmt.Sprintf("Calls to %s slow down as the prompt grows: %s took %s at %s, and %s at %s.",
			peers[0].target(), peers[0].waitName(), words.Time(t.from), size(t.early), words.Time(t.to), size(t.late)),
		Next:   "keep the prompt short or cached: compact the history, trim tool results, or start a new session",
		NotYet: "blame decoding",
	}
}

func (s subject) slowerOverTime(t trend, what string, first request, lost time.Duration) Finding {
	f := Finding{
		Stake: lost,
		Text: fmt.Sprintf("Calls to %s slowed down over time: %s went from %s to %s, from about %s on.",
			first.target(), what, words.Time(t.from), words.Time(t.to), s.place(first)),
		Next:   "look at what changed then at the server: its load, a rate limit or a deployment",
		NotYet: "change the agent",
	}
	if t.grew(request.input, slowGrowth) || t.grew(request.uncached, slowGrowth) {
		f.Text += " The prompt, or its part outside the cache, had grown by then too."
		f.Next = "look at what changed then: the prompt, its caching, or the server's load"
		f.NotYet = "blame decoding"
	}
	return f
}

// slowerDecoding looks for a rise in the time that each token of a reply takes.
func (s subject) slowerDecoding(peers []request) Finding {
	const batch = 100 // tokens, to give a time well above the noise
	whole := peers[0].isWhole()
	length, tokens, what := request.stream, shownTokens, "streaming %d tokens"
	if whole {
		length, tokens, what = request.wait, func(r request) int64 { return r.Facts().OutputTokens.N() }, "the time for %d tokens of a reply"
	}
	peers = slices.DeleteFunc(slices.Clone(peers), func(r request) bool { return tokens(r) < leastDecoded })
	perBatch := func(r request) time.Duration { return scale(length(r), ratio(batch, tokens(r))) }
	t, found := findTrend(peers, perBatch)
	if !found {
		return Finding{}
	}
	// A whole reply's time includes the wait for its first token. That weighs more in a
	// short reply, and grows with the prompt.
	backwards := trend{early: t.late, late: t.early}
	if whole && (backwards.grew(tokens, promptGrowth) || t.grew(request.uncached, slowGrowth)) {
		return Finding{}
	}
	var lost time.Duration
	for _, r := range peers[len(t.early):] {
		lost = plus(lost, max(length(r)-scale(t.from, ratio(tokens(r), batch)), 0))
	}
	at, _ := findStep(peers, perBatch)
	f := s.slowerOverTime(t, fmt.Sprintf(what, batch), peers[at], lost)
	f.NotYet = ""
	return f
}

// shownTokens returns the tokens that certainly came during the stream.
func shownTokens(r request) int64 {
	return max(r.Facts().OutputTokens.N()-r.Facts().ReasoningTokens.N(), 0)
}

// findStep returns where one step up describes the measures best, and the share
// of their variance that it explains.
func findStep(peers []request, measure func(request) time.Duration) (at int, explained float64) {
	var sum, squares float64
	for _, r := range peers {
		sum += float64(measure(r))
		squares += float64(measure(r)) * float64(measure(r))
	}
	total := float64(len(peers))
	var before, best float64
	for i := 1; i < len(peers); i++ {
		before += float64(measure(peers[i-1]))
		rise := (sum-before)/(total-float64(i)) - before/float64(i)
		between := rise * rise * float64(i) * (total - float64(i)) / total
		if rise > 0 && between > best {
			at, best = i, between
		}
	}
	return at, best / max(squares-sum*sum/total, 1)
}
