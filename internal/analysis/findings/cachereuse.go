package findings

import (
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// To tell a miss from a new conversation, one must know which call a call continues.
// Where the requests were seen, their prompts say so, and where they differ. Traces and
// logs have only token counts, so there it is guessed (conversations.go).

const (
	// leastCached is the smallest prompt that most servers cache, in tokens. Some cache
	// only from sureCached on, so that is the limit where the request was not seen.
	leastCached = 1024
	sureCached  = 4096
	// shortestCacheLife is how long any provider keeps a prompt after its last use.
	shortestCacheLife = 5 * time.Minute
	// bytesPerToken is a rough figure, to judge the size of a miss where the
	// server counts no tokens. It is never shown.
	bytesPerToken = 4
	// causeUnmarked is the cause of a miss that no break explains: the server
	// caches only up to a marker, and the request has none.
	causeUnmarked = "unmarked"
)

// reuse classifies a run's model calls by whether they got their prompt from the cache.
// A call that starts a conversation is neither a hit nor a miss.
type reuse struct {
	calls  int
	worked int64  // the tokens that did not come from the cache
	hit    []bool // by index
	misses []miss // by index
}

// miss is a call that had to send through the model what an earlier one already had.
type miss struct {
	request
	cause         string // empty where the request was not seen
	tokens, bytes int64  // what was worked through again
	pause         time.Duration
}

// share returns the part of the call's work that a hit would have spared.
func (m miss) share() float64 { return min(ratio(m.tokens, uncachedTokens(m.request)), 1) }

// promptTokens is the server's count, or else a rough one.
func promptTokens(r request) int64 {
	facts := r.Facts()
	if facts.InputTokens.Known() || facts.Prompt == nil {
		return facts.InputTokens.N()
	}
	return facts.Prompt.Bytes.N() / bytesPerToken
}

func uncachedTokens(r request) int64 { return max(promptTokens(r)-r.Facts().CachedTokens.N(), 0) }

// hasPrompt reports whether the call's request body was read, so that we know which one it continues.
func hasPrompt(r request) bool { return r.Facts().Prompt != nil && r.Facts().Prompt.Bytes.N() > 0 }

func findReuse(t *timeline.Timeline) (u reuse) {
	u.hit = make([]bool, len(t.Calls))
	withPrompt := map[uint64]int{} // indexes, by span id
	guesses := conversations{byLoop: map[loopKey]lastCall{}, byModel: map[string]request{}, tools: map[loopKey]int{}}
	for i, c := range t.Calls {
		if c.Kind == work.ToolCall && len(guesses.byLoop) > 0 {
			guesses.tools[loopKey{turn: c.Turn, within: c.Within}]++
		}
		if c.Kind != work.ModelCall || c.Has(span.Embeds) {
			continue
		}
		r := newRequest(t.Calls, i)
		if hasPrompt(r) {
			withPrompt[r.ID] = i
		}
		if c.Has(span.Failed | span.Unfinished) {
			continue
		}
		u.calls++
		u.worked = plus(u.worked, uncachedTokens(r))
		if hasPrompt(r) {
			earlier, continues := withPrompt[r.Facts().Prompt.Continues]
			if continues {
				u.classifyByPrompt(r, newRequest(t.Calls, earlier))
			}
		} else if r.Facts().CachedTokens.Known() && r.input() >= sureCached {
			earlier, held := guesses.follow(r)
			u.classifyByTokens(r, earlier, held)
		}
	}
	return u
}

// classifyByPrompt classifies a call whose request was compared with the one that it continues.
func (u *reuse) classifyByPrompt(r, earlier request) {
	facts, prompt := r.Facts(), r.Facts().Prompt
	m := miss{request: r, cause: causeOf(prompt.Break), pause: time.Duration(max(r.Start-earlier.End, 0))}
	reusable := min(promptTokens(earlier), promptTokens(r))
	// Some servers of the same API cache without markers. So missing markers are
	// the cause only if the server itself counts no cached tokens.
	cachesNothing := prompt.Unmarked && facts.CachedTokens == maybe.Of(0) && reusable >= leastCached
	if cachesNothing && (m.cause == "" || m.cause == work.BreakServer || m.cause == work.BreakExpired) {
		m.cause = causeUnmarked
	}
	m.bytes = max(min(earlier.Facts().Prompt.Bytes.N(), prompt.Bytes.N())-prompt.Reused.N(), 0)
	if facts.CachedTokens.Known() {
		m.tokens = reusable - facts.CachedTokens.N()
	} else {
		m.tokens = scale(promptTokens(r), ratio(m.bytes, prompt.Bytes.N()))
	}
	switch {
	case m.cause != "" && ratio(m.tokens, reusable) >= notableShare:
		u.misses = append(u.misses, m)
	case facts.CachedTokens.N() > reusable/2:
		u.hit[r.index] = true
	}
}

// classifyByTokens classifies a call of which only the server's counts are known. held is
// how many of its tokens the cache should have had.
func (u *reuse) classifyByTokens(r, earlier request, held int64) {
	cached := r.Facts().CachedTokens.N()
	switch {
	case held < sureCached: // Too little to be sure that the server would cache it.
	case cached < held/2:
		u.misses = append(u.misses, miss{request: r, tokens: held - cached, pause: time.Duration(r.Start - earlier.End)})
	default:
		u.hit[r.index] = true
	}
}

// causeOf returns a break without the number that a message's has.
func causeOf(promptBreak string) string {
	if strings.HasPrefix(promptBreak, work.BreakMessage) {
		return work.BreakMessage
	}
	return promptBreak
}
