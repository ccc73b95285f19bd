package findings

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// An attempt that is made again has achieved nothing, and nor has the sleep after it:
//
//	|- failed -|... backoff ...|- failed -|... backoff ...|---- served ----|
//	|----------------------- lost ------------------------|

// retries reports where failed attempts, and the sleeps after them, take much of the run.
func (s subject) retries() Finding {
	attempts := requestsOf(s.Calls, func(c timeline.Call) bool {
		// A log may have one line for all the attempts, when the agent gives up.
		return isFailedAttempt(c) || c.Kind == work.ModelCall && c.Has(span.Logged) && c.Has(span.Failed)
	})
	stake := s.timeOfFailures(attempts)
	if !s.hasShare(stake, largeShare) {
		return Finding{}
	}
	causes := map[string]bool{}
	for _, r := range attempts {
		causes[r.ErrorType()] = true
	}
	handshakes := count(attempts, func(r request) bool { return isFailedHandshake(*r.Call) })
	lost := words.Count(len(attempts), "failed attempt")
	if backoff := s.Rows.Phase(work.Backoff); backoff > 0 {
		lost += " and " + words.Time(backoff) + " of backoff"
	}
	f := Finding{
		Stake:    stake,
		Evidence: inCalls(attempts...),
		Text:     fmt.Sprintf("%s took %s.", lost, s.ofActive(stake)),
		Next:     "look at what caused them: " + words.List(slices.Sorted(maps.Keys(causes)), 3),
		NotYet:   "blame how fast the model writes",
	}
	switch {
	case handshakes == len(attempts):
		f.Text = fmt.Sprintf("%s took %s.", words.Count(handshakes, "failed "+names.CallHandshake), s.ofActive(stake))
		f.Next = "see whether a proxy or a firewall blocks WebSockets, or set the agent to use plain HTTP"
	case len(causes) == 1 && causes[names.ErrorOther] && s.ofCodingAgent():
		f.Next = "the agent recorded no status for them, as when a connection fails: check the network, and any VPN or proxy"
	case len(causes) == 1 && causes[names.ErrorOther]:
		f.Next = "these spans do not say what caused them: " + s.measureCalls()
	case s.ofCodingAgent() && causes["429"]:
		f.Next = "429 is a rate limit: run fewer sessions and sub-agents at once, or raise the limit with your provider"
	case s.ofCodingAgent():
		f.Next = fmt.Sprintf("they ended in %s, at the server or on the way there: see the provider's status page, "+
			"or use another model meanwhile", words.List(slices.Sorted(maps.Keys(causes)), 3))
	}
	return f
}

func isFailedAttempt(c timeline.Call) bool {
	return c.Stage == work.Wire && (c.Has(span.Retried) || isFailedHandshake(c))
}

// A client that cannot open its WebSocket tries again, or falls back to HTTP.
func isFailedHandshake(c timeline.Call) bool {
	return c.Name == names.CallHandshake && c.Has(span.Failed)
}

// timeOfFailures returns the stake of some failed requests, with the sleeps after them.
// The timeline has only the sum of all sleeps, so each failed attempt gets an equal part.
func (s subject) timeOfFailures(failures []request) time.Duration {
	var callTime time.Duration
	for _, r := range failures {
		if !r.Has(span.HoldsBackoff) { // All of such a span is in the backoff already.
			callTime = plus(callTime, r.Length())
		}
	}
	attempts := count(failures, func(r request) bool { return isFailedAttempt(*r.Call) })
	backoff := scale(s.Rows.Phase(work.Backoff), ratio(attempts, count(s.Calls, isFailedAttempt)))
	return min(plus(s.wallTime(callTime), backoff), s.active)
}
