package findings

import (
	"fmt"
	"maps"
	"slices"
	"time"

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
	var failed, all time.Duration
	var attempts, handshakes int
	causes := map[string]bool{}
	for _, c := range s.Calls {
		if c.Stage != work.Wire {
			continue
		}
		length := c.Length()
		if c.Has(span.HoldsBackoff) {
			length = 0 // All of it is in the backoff already.
		}
		all = plus(all, length)
		// A client that cannot open its WebSocket tries again, or falls back to HTTP.
		isHandshake := c.Name == names.CallHandshake && c.Has(span.Failed)
		if isHandshake {
			handshakes++
		}
		if c.Has(span.Retried) || isHandshake {
			failed = plus(failed, length)
			attempts++
			causes[c.ErrorType()] = true
		}
	}
	backoff := s.Rows.Phase(work.Backoff)
	stake := backoff + scale(s.Rows.Stage(work.Wire)-backoff, ratio(failed, all))
	if attempts == 0 || !s.hasShare(stake, largeShare) {
		return Finding{}
	}
	f := Finding{
		Stake: stake,
		Text: fmt.Sprintf("%s and %s of backoff took %s.",
			words.Count(attempts, "failed attempt"), words.Time(backoff), s.ofActive(stake)),
		Next:   "look at what caused them: " + words.List(slices.Sorted(maps.Keys(causes)), 3),
		NotYet: "blame decoding",
	}
	switch {
	case handshakes == attempts:
		f.Text = fmt.Sprintf("%s took %s.", words.Count(handshakes, "failed "+names.CallHandshake), s.ofActive(stake))
		f.Next = "see whether a proxy or a firewall blocks WebSockets, or set the agent to use plain HTTP"
	case len(causes) == 1 && causes[names.ErrorOther]:
		f.Next = "these spans do not say what caused them: " + measureCalls
	}
	return f
}
