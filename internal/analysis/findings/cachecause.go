package findings

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// The causes of a miss that no change to the prompt explains.
const (
	// causeUnmarked is for a server that caches only up to a marker, where the request has none.
	causeUnmarked = "unmarked"
	// causeResumed is for a session that begins with a history, which the cache no longer holds.
	causeResumed = "resumed"
	// causeMayHaveExpired is for a long pause, where the cache's life is not known.
	causeMayHaveExpired = "pause"
)

// shortestCacheLife is how long any provider keeps a prompt after its last use.
const shortestCacheLife = 5 * time.Minute

// causeOf says why a call missed, by the best evidence: the server's own reason, then what is known
// to differ from the call before, then the cache's life. It is empty if none of those tells.
func causeOf(r, earlier request, pause time.Duration) string {
	now, before := r.Facts(), earlier.Facts()
	var seen string
	if now.Prompt != nil {
		seen = now.Prompt.Break
	}
	differs := func(a, b string) bool { return a != b && a != "" && b != "" }
	cause := seen
	switch {
	case now.MissReason != "":
		cause = now.MissReason
	case seen != "" && seen != work.BreakServer && seen != work.BreakExpired:
	case differs(now.Model, before.Model):
		cause = work.BreakModel
	case differs(now.Effort, before.Effort):
		cause = work.BreakSettings
	case before.CacheLife.Known() && pause > time.Duration(before.CacheLife.N()):
		cause = work.BreakExpired
	case !before.CacheLife.Known() && seen == "" && pause >= shortestCacheLife:
		cause = causeMayHaveExpired
	}
	if strings.HasPrefix(cause+" ", work.BreakMessage) { // Its number makes no other cause.
		return work.BreakMessage
	}
	return cause
}

// describeCauses returns a clause that counts each cause, and the advice for the costliest.
func (s subject) describeCauses(misses []miss) (why, next string) {
	var causes []string
	first, calls, tokens := map[string]miss{}, map[string]int{}, map[string]int64{}
	for _, m := range misses {
		if calls[m.cause] == 0 {
			causes, first[m.cause] = append(causes, m.cause), m
		}
		calls[m.cause], tokens[m.cause] = calls[m.cause]+1, plus(tokens[m.cause], m.tokens)
	}
	costliest, _ := largestOf(tokens)
	next = s.cacheAdvice(first[costliest])
	if len(causes) == 1 {
		return ": " + first[causes[0]].why(), next
	}
	for i, cause := range causes {
		why, _, _ := strings.Cut(first[cause].why(), ", after") // Each had a pause of its own.
		causes[i] = fmt.Sprintf("in %d, %s", calls[cause], why)
	}
	return ": " + strings.Join(causes, "; "), next
}

func (m miss) why() string {
	prompt := cmp.Or(m.Facts().Prompt, &span.Prompt{})
	switch m.cause {
	case work.BreakSystem:
		switch {
		case prompt.BreakAt.N() > 0:
			return fmt.Sprintf("the system prompt changed, about %s into it", words.Bytes(prompt.BreakAt.N()))
		case prompt.BreakAt.Known():
			return "the system prompt changed, near its start"
		}
		return "the system prompt changed"
	case work.BreakTools:
		if prompt.BreakTool != "" {
			return fmt.Sprintf("the tools changed (%s was %s)", prompt.BreakTool, cmp.Or(prompt.BreakChange, "changed"))
		}
		return "the tools changed"
	case work.BreakMessage:
		if strings.HasPrefix(prompt.Break, work.BreakMessage) {
			return prompt.Break + " of the history changed"
		}
		return "the history changed"
	case work.BreakModel:
		return "the model changed"
	case work.BreakSettings:
		if prompt.Break == work.BreakSettings && prompt.BreakChange != "" {
			return prompt.BreakChange + " changed"
		}
		return "the reasoning effort changed"
	case work.BreakExpired:
		return "it had expired, after a pause of " + words.Time(m.pause)
	case work.BreakServer:
		return "the prompt had only grown, so the server itself missed"
	case causeUnmarked:
		return "the requests have no cache marker"
	case causeMayHaveExpired:
		return "it had probably expired, after a pause of " + words.Time(m.pause)
	case causeResumed:
		return "the session was resumed after its cache had gone"
	}
	return "this input does not show why"
}

// For each cause, what an agent's author can do.
var authorsCacheAdvice = map[string]string{
	work.BreakSystem: "keep the system prompt the same from call to call: " +
		"move a time, an id or a status to the last message",
	work.BreakTools:    "send the same tools in the same order on every call, and connect MCP servers before the first",
	work.BreakMessage:  "only append to the history, and trim it seldom, in large steps",
	work.BreakModel:    "stay with one model within a conversation, since each has a cache of its own",
	work.BreakSettings: "keep the effort, the thinking budget and the tool choice the same within a conversation",
	work.BreakExpired:  "ask for a longer cache life, or compact the history before a long pause",
	work.BreakServer: "send a conversation's calls to one replica, or under one cache key, " +
		"and see that the cache has room",
	causeUnmarked: "add cache_control to the requests, since this server caches nothing without it",
}

func (s subject) cacheAdvice(m miss) string {
	cause := m.cause
	if cause == causeMayHaveExpired {
		cause = work.BreakExpired
	}
	if !s.ofCodingAgent() {
		return cmp.Or(authorsCacheAdvice[cause],
			"look for something that changes early in the prompt, such as a time; to have it named, "+s.measureCalls())
	}
	agent := s.agentOf(func(n *tree.Node) bool { return n == m.Node })
	switch cause {
	case work.BreakSystem:
		return "change the agent's settings, its mode and its plugins between sessions, and not within a long one"
	case work.BreakTools:
		return "connect MCP servers and plugins before a session's first prompt, and leave them as they are"
	case work.BreakModel, work.BreakSettings:
		return "choose the model and its effort at the start of a session, since a change empties the cache"
	case work.BreakExpired, causeResumed:
		if agent.LongerCache != "" && m.life < time.Hour && m.pause > 0 && m.pause < time.Hour {
			return agent.LongerCache
		}
		return fmt.Sprintf("after a long break, go on with %s unless you need the history; or use %s before the break",
			agent.StartAfresh, agent.Compact)
	}
	return fmt.Sprintf("no setting prevents this, but a short history makes it cheap: begin each new task with %s",
		agent.StartAfresh)
}
