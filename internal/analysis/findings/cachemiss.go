package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A call that continues a conversation repeats the last prompt, which a server's cache
// can skip up to the first byte that differs. What it could have skipped and did not is
// paid for again. cachereuse.go finds those misses, and cachetime.go what time they cost.
//
//	earlier  |tools|system|history|
//	this     |tools|sys*em|history|new|
//	                   |---------|       paid for again

const (
	// leastPaidAgain is how many tokens the misses must add up to, and
	// paidAgainShare their share of all that the server worked through.
	leastPaidAgain = 1024
	paidAgainShare = 0.2
)

// cacheMiss reports where prompts that a cache could have held were worked through again.
func (s subject) cacheMiss() Finding {
	reuse := findReuse(s.Timeline)
	var paidAgain, bytesLost int64
	var hasFigures bool
	tokensByCause := map[string]int64{}
	for _, m := range reuse.misses {
		paidAgain, bytesLost = plus(paidAgain, m.tokens), plus(bytesLost, m.bytes)
		tokensByCause[m.cause] = plus(tokensByCause[m.cause], m.tokens)
		hasFigures = hasFigures || m.Facts().CachedTokens.Known()
	}
	if paidAgain < leastPaidAgain || ratio(paidAgain, reuse.worked) < paidAgainShare {
		return Finding{}
	}

	cause, _ := largestOf(tokensByCause)
	ofCause := slices.DeleteFunc(slices.Clone(reuse.misses), func(m miss) bool { return m.cause != cause })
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
		f.Text += " The server gives no cache figures, but any cache would lose " + words.Bytes(bytesLost)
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
	f.Stake = s.wallTime(lost)
	if s.hasShare(f.Stake, notableShare) {
		f.NotYet = "buy a faster model"
	}
	return f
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
		return fmt.Sprintf(": %s of the history changed", prompt.Break),
			"only append to the history, and trim it seldom, in large steps"
	case work.BreakModel:
		return ": the model changed", "stay with one model within a conversation, since each has a cache of its own"
	case work.BreakExpired:
		return fmt.Sprintf(": it had expired, after a pause of %s", words.Time(m.pause)),
			"ask for a longer cache life, or compact the history before a long pause"
	case work.BreakServer:
		return ": the prompt had only grown, so the server itself missed",
			"send a conversation's calls to one replica, or under one cache key, and see that the cache has room"
	case causeUnmarked:
		return ": the requests have no cache marker",
			"add cache_control to the requests, since this server caches nothing without it"
	}
	why = fmt.Sprintf(", where %s of the prompt came from it", words.Share(m.Facts().CachedTokens.N(), m.input()))
	if m.pause >= shortestCacheLife {
		return why + ", after a pause of " + words.Time(m.pause),
			"it has probably expired: ask for a longer cache life, or compact the history before a long pause"
	}
	return why, "look for something that changes early in the prompt, such as a time; to have it named, " + measureCalls
}
