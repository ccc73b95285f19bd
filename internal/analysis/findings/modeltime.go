package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Where a coding agent's model leads, its user can change few things: which model, how hard it
// thinks, how much context it carries, and how many calls a task takes. A call takes a fixed
// time, and a time for each token that it writes. The larger of those says which to try.

const (
	// muchThinking is the share of the model's time from which less effort is worth a try.
	muchThinking = 0.25
	// largeContext is the size, in tokens, from which a fresh start is.
	largeContext = 100_000
)

// modelWork sums up the model calls of a run, without its compactions.
type modelWork struct {
	calls, counted       []request // all, and those with a count of their output
	time, thinking, subs time.Duration
	logged               time.Duration // of time, what only a log tells
	used                 work.Usage
	largest              int64 // context
}

func (s subject) modelWork() (m modelWork) {
	m.calls = requestsOf(s.Calls, func(c timeline.Call) bool {
		return c.Kind == work.ModelCall && !c.Has(span.Compaction|span.Failed)
	})
	m.counted = filter(m.calls, func(r request) bool { return r.Facts().OutputTokens.Known() })
	for _, r := range m.calls {
		m.time, m.thinking = plus(m.time, r.Length()), plus(m.thinking, thinkingTime(r))
		m.used, m.largest = m.used.Plus(r.Facts().Usage), max(m.largest, r.Facts().InputTokens.N())
		if r.Has(span.Logged) {
			m.logged = plus(m.logged, r.Length())
		}
		if r.Within != tree.None || r.Has(span.SubAgent) {
			m.subs = plus(m.subs, r.Length())
		}
	}
	return m
}

// lengthOfFailures adds up the model calls that failed, without any backoff.
func (s subject) lengthOfFailures() (length time.Duration) {
	for _, c := range s.Calls {
		if c.Kind == work.ModelCall && c.Has(span.Failed) && !c.Has(span.HoldsBackoff|span.Compaction) {
			length = plus(length, c.Length())
		}
	}
	return length
}

// modelLeads is wire-bound for a coding agent. It speaks wherever nothing that is certain takes longer.
func (s subject) modelLeads() Finding {
	wire := s.Rows.Stage(work.Wire) - s.Rows.Phase(work.Backoff) - s.owner(work.Wire, work.OwnerCompaction).Time
	wire -= s.wallTime(s.lengthOfFailures())
	m := s.modelWork()
	if len(m.calls) == 0 || !s.hasShare(wire, largeShare) {
		return Finding{}
	}
	calls := words.Count(len(m.calls), "call")
	if len(m.calls) > 2 {
		calls += " of typically " + words.Time(sampleOf(m.calls, request.length).median())
	}
	owns, next := s.ofActive(wire), m.advice(s.agent())
	if s.agent().LogPadsCalls && ratio(m.logged, m.time) >= ownsShare {
		owns = "at most " + owns
		if ratio(m.thinking, m.time) < muchThinking { // Thinking is the model's for certain.
			next = "the log counts the agent's own work before each request as the model's, so tell them apart first: " +
				"stagebar run -- " + s.mainAgent
		}
	}
	return Finding{
		// No setting takes the model's time away. One that halves it would be a good one.
		Stake: wire, weight: wire / 2,
		Evidence: inStages(work.Wire),
		Text:     fmt.Sprintf("The model owns %s, in %s.%s", owns, calls, m.describe()),
		Next:     next,
	}
}

func (m modelWork) describe() (text string) {
	// Some logs count the output of only a few calls, which say little of the others.
	if output := m.used.OutputTokens.N(); len(m.counted) >= sureStretch || 2*len(m.counted) > len(m.calls) {
		var counted time.Duration
		for _, r := range m.counted {
			counted = plus(counted, r.Length())
		}
		who := "It"
		if len(m.counted) < len(m.calls) {
			who = fmt.Sprintf("In the %s whose output was counted, it", words.Count(len(m.counted), "call"))
		}
		text = fmt.Sprintf(" %s wrote %s, %.0f a second.", who, words.Count(output, "token"),
			float64(output)/max(counted.Seconds(), noise.Seconds()))
	}
	if ratio(m.thinking, m.time) >= leastShare {
		text += fmt.Sprintf(" About %s of its time was thinking.", words.Share(m.thinking, m.time))
	}
	if m.largest > 0 {
		text += " The context reached " + words.Count(m.largest, "token")
		if m.used.CachedTokens.Known() {
			text += ", and " + words.Share(m.used.CachedTokens.N(), m.used.InputTokens.N()) + " of all input was cached"
		}
		text += "."
	}
	return text
}

func (m modelWork) advice(agent Agent) string {
	var fixed float64 // the share of a call's time that even the shortest replies take
	if len(m.counted) >= sureStretch && 2*len(m.counted) >= len(m.calls) {
		byOutput := slices.SortedStableFunc(slices.Values(subsample(m.counted)), func(a, b request) int {
			return cmp.Compare(a.output(), b.output())
		})
		shortest := sampleOf(byOutput[:len(byOutput)/4], request.length).quantile(0.25)
		fixed = ratio(scale(shortest, float64(len(m.calls))), m.time)
	}
	switch {
	case ratio(m.thinking, m.time) >= muchThinking:
		return "for routine work, " + agent.Effort
	case ratio(m.subs, m.time) >= ownsShare:
		return fmt.Sprintf("sub-agents took %s of it: %s", words.Share(m.subs, m.time), agent.SubAgentModel)
	case fixed < ownsShare:
		return "for routine work, " + agent.Model
	case m.largest >= largeContext:
		return fmt.Sprintf("most of it is a fixed cost of each call, which carries the whole context: "+
			"begin each new task with %s, or %s", agent.StartAfresh, agent.Model)
	}
	return "most of it is a fixed cost of each call, so fewer would help: " +
		agent.instruct("Ask for independent reads and searches together, in one reply.")
}
