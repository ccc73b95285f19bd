package findings

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

const (
	// leastCached is the smallest prompt that most servers cache. Some need
	// sureCached, which therefore counts where we cannot see the request.
	leastCached = 1024
	sureCached  = 4096
	// shortestCacheLife is how long any provider keeps a prompt after its last use.
	shortestCacheLife = 5 * time.Minute
	// nextPromptGrowth is how much larger than the last call of a turn the first of
	// the next can be, and still be taken for the same conversation.
	nextPromptGrowth = 1.5
	// causeUnmarked is the cause of a miss that no break explains: the server
	// caches only up to a marker, and the request has none.
	causeUnmarked = "unmarked"
)

// reuse sorts a run's model calls by whether they got their prompt from the cache.
// A call that starts a conversation is neither a hit nor a miss.
type reuse struct {
	calls  int
	worked int64  // the tokens that did not come from the cache
	hit    []bool // by row
	misses []miss // by row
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

// wasWeighed reports whether the call's request was read, so that we know which one it continues.
func wasWeighed(r request) bool { return r.Facts().Prompt != nil && r.Facts().Prompt.Bytes.N() > 0 }

func findReuse(t *timeline.Timeline) (u reuse) {
	u.hit = make([]bool, len(t.Calls))
	weighed := map[uint64]int{} // rows, by span id
	guesses := conversations{byLoop: map[loopKey]lastCall{}, byModel: map[string]request{}, tools: map[loopKey]int{}}
	for i, c := range t.Calls {
		if c.Kind == work.ToolCall && len(guesses.byLoop) > 0 {
			guesses.tools[loopKey{turn: c.Turn, within: c.Within}]++
		}
		if c.Kind != work.ModelCall || c.Has(span.Embeds) {
			continue
		}
		r := newRequest(t.Calls, i)
		if wasWeighed(r) {
			weighed[r.ID] = i
		}
		if c.Has(span.Failed | span.Unfinished) {
			continue
		}
		u.calls++
		u.worked = plus(u.worked, uncachedTokens(r))
		if wasWeighed(r) {
			earlier, continues := weighed[r.Facts().Prompt.Continues]
			if continues {
				u.judgeWeighed(r, newRequest(t.Calls, earlier))
			}
		} else if r.Facts().CachedTokens.Known() && r.input() >= sureCached {
			earlier, held := guesses.follow(r)
			u.judgeByTokens(r, earlier, held)
		}
	}
	return u
}

// judgeWeighed sorts a call whose request was compared with the one that it continues.
func (u *reuse) judgeWeighed(r, earlier request) {
	facts, prompt := r.Facts(), r.Facts().Prompt
	m := miss{request: r, cause: causeOf(prompt.Break), pause: time.Duration(max(r.Start-earlier.End, 0))}
	reusable := min(promptTokens(earlier), promptTokens(r))
	// Servers that only imitate the format cache without markers, so it takes the server's own zero.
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
		u.hit[r.row] = true
	}
}

// judgeByTokens sorts a call of which only the server's counts are known. held is
// how many of its tokens the cache should have had.
func (u *reuse) judgeByTokens(r, earlier request, held int64) {
	cached := r.Facts().CachedTokens.N()
	switch {
	case held < sureCached:
	case cached < held/2:
		u.misses = append(u.misses, miss{request: r, tokens: held - cached, pause: time.Duration(r.Start - earlier.End)})
	default:
		u.hit[r.row] = true
	}
}

// conversations guesses which call continues which, for traces and logs, which
// have no requests. A wrong guess would be a false alarm, so it guesses seldom.
type conversations struct {
	byLoop  map[loopKey]lastCall
	byModel map[string]request
	tools   map[loopKey]int // how many have started so far, under no model
}

// loopKey tells apart the loops of turns, of sub-agents and of models.
type loopKey struct {
	turn, within int32
	model        string
}

type lastCall struct {
	request
	toolsBefore int
}

// follow returns the call that r seems to continue, and how many tokens of that
// the cache should hold. They are none where r seems to start afresh.
func (c conversations) follow(r request) (earlier request, held int64) {
	key := loopKey{r.Turn, r.Within, r.target()}
	tools := c.tools[loopKey{turn: r.Turn, within: r.Within}]
	last, sameLoop := c.byLoop[key]
	c.byLoop[key] = lastCall{r, tools}
	earlier = last.request
	if r.Within == span.None {
		if !sameLoop {
			earlier = c.byModel[key.model]
		}
		c.byModel[key.model] = r
	}
	if earlier.Call == nil || earlier.End > r.Start+r.Slop() || r.input() < earlier.input() {
		return request{}, 0
	}
	// An agent that has run a tool sends all that it sent before, and the result.
	if sameLoop && tools > last.toolsBefore {
		return earlier, earlier.input()
	}
	if r.input() > scale(earlier.input(), nextPromptGrowth) {
		return request{}, 0
	}
	// Otherwise we count only on a prompt that the server said was in its cache.
	held = plus(earlier.Facts().CachedTokens.N(), earlier.Facts().CacheWriteTokens.N())
	if held < earlier.input()/2 {
		return request{}, 0
	}
	return earlier, min(held, earlier.input())
}
