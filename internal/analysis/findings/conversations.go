package findings

import (
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// nextPromptGrowth is how much larger than the last call of a turn the first of
// the next can be, and still be taken for the same conversation.
const nextPromptGrowth = 1.5

// conversations guesses which call continues which, for traces and logs, which
// have no requests. A wrong guess would be a false alarm, so it guesses seldom.
type conversations struct {
	byName  map[string]request // for the calls that name their conversation
	byLoop  map[loopKey]lastCall
	byModel map[string]request
	tools   map[loopKey]int // how many have started so far; these keys have no model
}

func newConversations() conversations {
	return conversations{map[string]request{}, map[loopKey]lastCall{}, map[string]request{}, map[loopKey]int{}}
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

// follow returns the call that r seems to continue, and how many of its tokens
// the cache should hold. That is 0 where r seems to start afresh.
func (c conversations) follow(r request) (earlier request, held int64) {
	switch {
	case r.Facts().Conversation != "":
		return c.followNamed(r)
	case !r.Facts().CachedTokens.Known() || r.input() < sureCached || r.Has(span.Aside|span.SubAgent|span.Compaction):
		return request{}, 0
	}
	key := loopKey{r.Turn, r.Within, r.target()}
	tools := c.tools[loopKey{turn: r.Turn, within: r.Within}]
	last, sameLoop := c.byLoop[key]
	c.byLoop[key] = lastCall{r, tools}
	earlier = last.request
	if r.Within == tree.None {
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

// followNamed is follow for a call that names its conversation. A history that has shrunk was cut
// or summarised, and then only the server can say that it missed.
func (c conversations) followNamed(r request) (earlier request, held int64) {
	name := r.Facts().Conversation
	switch {
	case r.Has(span.Compaction):
		delete(c.byName, name)
		return request{}, 0
	case r.Has(span.Aside), !r.Facts().CachedTokens.Known():
		return request{}, 0
	}
	earlier, c.byName[name] = c.byName[name], r
	if earlier.Call == nil || r.input() < earlier.input() && r.Facts().MissReason == "" {
		return request{}, 0
	}
	return earlier, min(earlier.input(), r.input())
}
