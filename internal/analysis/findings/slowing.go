package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A model's calls can slow down for two reasons. The prompt grows, and the wait is then
// a line in its size. Or something changes at the server, and the wait is then a step
// in time. In a conversation both look like a rise, so the better fit names the cause.

const (
	// promptFit is the share of the waits' variance that the prompts' sizes must explain.
	promptFit = 0.5
	// promptGrowth is how many times larger the prompt must have become, to be the cause.
	promptGrowth = 1.2
	// leastDecoded is how many tokens a stream needs to show its speed.
	leastDecoded = 10
)

// slowing reports where a model's calls get slower, with the prompt or over time.
func (s subject) slowing() Finding {
	return s.bestOfPeers(func(peers []request) Finding {
		if peers[0].Kind != work.ModelCall {
			return Finding{}
		}
		some := subsample(peers)
		f := s.slowerWait(some)
		if f.empty() || !some[0].isWhole() { // A whole reply's wait includes its decoding.
			f = larger(f, s.slowerDecoding(some))
		}
		f.Stake = s.wallTime(scale(f.Stake, ratio(len(peers), len(some))))
		if !s.matters(f.Stake) {
			return Finding{}
		}
		return f
	})
}

// slowerWait looks for a rise in the wait. Like slowerDecoding, it gives its stake
// in call time, which slowing converts.
func (s subject) slowerWait(peers []request) Finding {
	byPrompt := fitLine(peers, func(r request) (x, y float64) { return float64(r.input()), float64(r.wait()) })
	followsPrompt := byPrompt.slope > 0 && byPrompt.explained >= promptFit
	t, found := findTrend(peers, request.wait)
	if !found {
		if !followsPrompt || len(peers) < 3*sureStretch {
			return Finding{}
		}
		// In a service, short and long conversations are mixed at every moment.
		peers = slices.SortedStableFunc(slices.Values(peers), func(a, b request) int {
			return cmp.Compare(a.input(), b.input())
		})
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
		Stake:    t.lost(peers),
		Evidence: inCalls(t.late...),
		Text: fmt.Sprintf("Calls to %s slow down as the prompt grows: %s took %s at %s, and %s at %s.",
			peers[0].target(), peers[0].waitName(), words.Time(t.from), size(t.early), words.Time(t.to), size(t.late)),
		Next:   "keep the prompt short or cached: compact the history, trim tool results, or start a new session",
		NotYet: "blame how fast the model writes",
	}
}

func (s subject) slowerOverTime(t trend, what string, first request, lost time.Duration) Finding {
	f := Finding{
		Stake:    lost,
		Evidence: inCalls(append([]request{first}, t.late...)...),
		Text: fmt.Sprintf("Calls to %s slowed down over time: %s went from %s to %s, from about %s on.",
			first.target(), what, words.Time(t.from), words.Time(t.to), s.place(first)),
		Next:   "look at what changed then at the server: its load, a rate limit or a deployment",
		NotYet: "change the agent",
	}
	if peakLoad(t.late) > 1 && isSteady(t) {
		f.Text += " Requests came at a steady rate, so the server got slower, or cannot keep up with it."
	}
	if t.grew(request.input, slowGrowth) || t.grew(request.uncached, slowGrowth) {
		f.Text += " The prompt, or its part outside the cache, had grown by then too."
		f.Next = "look at what changed then: the prompt, its caching, or the server's load"
		f.NotYet = "blame how fast the model writes"
	}
	return f
}

// slowerDecoding looks for a rise in the time that each token of a reply takes.
func (s subject) slowerDecoding(peers []request) Finding {
	const batch = 100 // tokens, to give a time well above the noise
	whole := peers[0].isWhole()
	length, tokens, what := request.stream, shownTokens, "streaming %d tokens"
	if whole {
		length, what = request.wait, "the time for %d tokens of a reply"
		tokens = func(r request) int64 { return r.Facts().OutputTokens.N() }
	}
	peers = filter(peers, func(r request) bool { return tokens(r) >= leastDecoded })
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
