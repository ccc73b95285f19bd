package agentlog

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/words"
)

// gaps counts what the logs leave unsaid, for the report.
type gaps struct {
	skipped   int // lines
	uncounted int // replies with no count of their output
	doubtful  int // tools whose time may include a person's approval
	untimed   int // tools that waited past their bound, so that their own time is not known
	missing   int // sub-agents
}

func (g *gaps) count(t *Turn) {
	for _, r := range t.Replies {
		if r.InputTokens.Known() && !r.OutputTokens.Known() {
			g.uncounted++
		}
	}
	for _, call := range t.Tools {
		switch {
		case t.lacksSubAgent(call):
			g.missing++
		case call.doubtful:
			g.doubtful++
		case call.latest-call.earliest > longestQuick && call.begins == call.latest && !call.fixed:
			g.untimed++
		}
	}
	for _, sub := range t.subAgents {
		g.count(sub)
	}
}

// longestQuick is the bound from which it matters that a call has kept none of it.
const longestQuick = int64(10 * time.Second)

func (g *gaps) notes() (notes []string) {
	note := func(count int, noun, format string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, words.Count(count, noun)))
		}
	}
	note(g.skipped, "unknown line", "Skipped %s in the logs.")
	note(g.missing, "sub-agent", "The log is missing for %s, whose calls and tokens are left out.")
	note(g.uncounted, "model call", "The log does not count the output of %s, so the tokens out leave that out.")
	note(g.doubtful, "tool call", "For %s, the log cannot tell a person's approval from the tool's own time.")
	note(g.untimed, "tool call", "For %s that outlasted a timeout, the wait is certain, and takes in the tool's own time.")
	return notes
}
