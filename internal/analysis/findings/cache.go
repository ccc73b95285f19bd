package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// leastPaidAgain is how many tokens the misses must add up to, and
	// paidAgainShare their share of all that the server worked through.
	leastPaidAgain = 1024
	paidAgainShare = 0.2
	// bytesPerToken is a rough figure, to judge the size of a miss where the
	// server counts no tokens. It is never shown.
	bytesPerToken = 4
)

// cacheMiss speaks where prompts that a cache could have held were worked through again.
func (s subject) cacheMiss() Finding {
	reuse := findReuse(s.Timeline)
	var paidAgain int64
	var hasFigures bool
	for _, m := range reuse.misses {
		paidAgain = plus(paidAgain, m.tokens)
		hasFigures = hasFigures || m.Facts().CachedTokens.Known()
	}
	if paidAgain < leastPaidAgain || ratio(paidAgain, reuse.worked) < paidAgainShare {
		return Finding{}
	}

	cause, ofCause := mainCause(reuse.misses)
	why, next := describeBreak(cause, ofCause[0])
	f := Finding{Next: next}
	of := fmt.Sprintf("%d of %s", len(ofCause), words.Count(reuse.calls, "call"))
	what := "The prompt cache missed"
	if !hasFigures {
		what = "The prompt could not be reused"
	}
	f.Text = fmt.Sprintf("%s in %s, first in %s%s.", what, of, s.place(ofCause[0].request), why)
	if others := len(reuse.misses) - len(ofCause); others > 0 {
		f.Text += fmt.Sprintf(" %d more had other causes.", others)
	}
	if hasFigures {
		f.Text += fmt.Sprintf(" %s were paid for again", words.Count(paidAgain, "token"))
	} else {
		f.Text += fmt.Sprintf(" The server gives no cache figures, but any cache would lose %s", words.Bytes(bytesLost(reuse.misses)))
	}

	lost, shown := reuse.timeLost(s.peers)
	switch {
	case !hasFigures || !shown || s.mock:
		f.Text += "."
		lost = reuse.mostTimeLost()
	case lost < noise:
		f.Text += ", though those calls were no slower."
	default:
		f.Text += fmt.Sprintf(", which lost about %s.", words.Time(lost))
	}
	f.Stake = s.onTheWall(lost)
	if s.holds(f.Stake, notableShare) {
		f.NotYet = "buy a faster model"
	}
	return f
}

func bytesLost(misses []miss) (bytes int64) {
	for _, m := range misses {
		bytes = plus(bytes, m.bytes)
	}
	return bytes
}

// mainCause returns the cause that cost the most tokens, and its misses.
func mainCause(misses []miss) (cause string, its []miss) {
	cost := map[string]int64{}
	for _, m := range misses {
		cost[m.cause] = plus(cost[m.cause], m.tokens)
	}
	cause = slices.MaxFunc(slices.Sorted(maps.Keys(cost)), func(a, b string) int { return cmp.Compare(cost[a], cost[b]) })
	return cause, slices.DeleteFunc(slices.Clone(misses), func(m miss) bool { return m.cause != cause })
}

// describeBreak returns a clause that says why a call missed, and what to do about it.
func describeBreak(cause string, m miss) (why, next string) {
	prompt := m.Facts().Prompt
	switch cause {
	case work.BreakSystem:
		why = ": the system prompt changed"
		if prompt.BreakAt.N() > 0 {
			why += fmt.Sprintf(", about %s into it", words.Bytes(prompt.BreakAt.N()))
		} else if prompt.BreakAt.Known() {
			why += ", near its start"
		}
		return why, "keep the system prompt the same from call to call: move a time, an id or a status to the last message"
	case work.BreakTools:
		why = ": the tools changed"
		if prompt.BreakTool != "" {
			why += fmt.Sprintf(" (%s was %s)", prompt.BreakTool, cmp.Or(prompt.BreakChange, "changed"))
		}
		return why, "send the same tools in the same order on every call, and connect MCP servers before the first"
	case work.BreakMessage:
		return fmt.Sprintf(": %s of the history changed", prompt.Break), "only append to the history, and trim it seldom, in large steps"
	case work.BreakModel:
		return ": the model changed", "stay with one model within a conversation, since each has a cache of its own"
	case work.BreakExpired:
		return fmt.Sprintf(": it had expired, after a pause of %s", words.Time(m.pause)), "ask for a longer cache life, or compact the history before a long pause"
	case work.BreakServer:
		return ": the prompt had only grown, so the server itself missed", "send a conversation's calls to one replica, or under one cache key, and see that the cache has room"
	case causeUnmarked:
		return ": the requests have no cache marker", "add cache_control to the requests, since this server caches nothing without it"
	}
	why = fmt.Sprintf(", where %s of the prompt came from it", words.Share(m.Facts().CachedTokens.N(), m.input()))
	if m.pause >= shortestCacheLife {
		return why + ", after a pause of " + words.Time(m.pause), "it has probably expired: ask for a longer cache life, or compact the history before a long pause"
	}
	return why, "look for something that changes early in the prompt, such as a time; to have it named, " + measureCalls
}

// causeOf returns a break without the number that a message's has.
func causeOf(promptBreak string) string {
	if strings.HasPrefix(promptBreak, work.BreakMessage) {
		return work.BreakMessage
	}
	return promptBreak
}
