package findings

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// To tell a miss from a new conversation, one must know which call a call continues.
// Where the requests were seen, their prompts say so, and where they differ. Traces and
// logs have only token counts. Some name each call's conversation; else it is guessed (conversations.go).

const (
	// leastCached is the smallest prompt that most servers cache, in tokens. Some cache
	// only from sureCached on, so that is the limit where the request was not seen.
	leastCached = 1024
	sureCached  = 4096
	// bytesPerToken is a rough figure, to judge the size of a miss where the
	// server counts no tokens. It is never shown.
	bytesPerToken = 4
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
	cause         string        // empty where nothing tells
	tokens, bytes int64         // what was worked through again
	pause, life   time.Duration // life is the cache's, or 0 if unknown
}

func newMiss(r, earlier request) miss {
	pause := time.Duration(max(r.Start-earlier.End, 0))
	return miss{request: r, cause: causeOf(r, earlier, pause), pause: pause,
		life: time.Duration(earlier.Facts().CacheLife.N())}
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

func (s subject) findReuse() (u reuse) {
	t := s.Timeline
	u.hit = make([]bool, len(t.Calls))
	withPrompt := map[uint64]int{} // indexes, by span id
	guesses, hasMainCall := newConversations(), false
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
		if c.Has(span.Failed | span.Unfinished | span.Interrupted) {
			continue
		}
		u.calls++
		u.worked = plus(u.worked, uncachedTokens(r))
		earlier, held := guesses.follow(r)
		switch {
		case c.Has(span.Compaction):
		case !hasPrompt(r), !r.Has(span.Measured) && r.Facts().Agent != "":
			u.classifyByTokens(r, earlier, held)
		case r.Facts().Prompt.Continues != 0:
			if at, found := withPrompt[r.Facts().Prompt.Continues]; found {
				u.classifyByPrompt(r, newRequest(t.Calls, at))
			}
		case s.ofCodingAgent() && !hasMainCall && !r.Has(span.SubAgent):
			u.classifyResumed(r)
		}
		hasMainCall = hasMainCall || r.input() >= sureCached && !r.Has(span.Aside)
	}
	return u
}

// classifyByPrompt classifies a call whose request was compared with the one that it continues.
func (u *reuse) classifyByPrompt(r, earlier request) {
	facts, prompt := r.Facts(), r.Facts().Prompt
	m := newMiss(r, earlier)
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
		m := newMiss(r, earlier)
		m.tokens = held - cached
		u.misses = append(u.misses, m)
	default:
		u.hit[r.index] = true
	}
}

// classifyResumed classifies a session's first call. If that has replies in it already, the session was resumed.
func (u *reuse) classifyResumed(r request) {
	hasHistory := slices.ContainsFunc(r.Facts().Prompt.Parts, func(p span.PromptPart) bool {
		return p.Part == work.PartAssistant && p.Bytes > 0
	})
	cached := r.Facts().CachedTokens
	if hasHistory && cached.Known() && r.input() >= sureCached && cached.N() < r.input()/2 {
		u.misses = append(u.misses, miss{request: r, cause: causeResumed, tokens: r.uncached()})
	}
}
