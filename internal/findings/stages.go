package findings

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// The findings in this file follow from who owns the bar.

func (s subject) ofActive(part time.Duration) string {
	return fmt.Sprintf("%s, %s of the active time", words.Time(part), words.Share(part, s.active))
}

func (s subject) localBound() []Finding {
	// Other tools' files time the two as one.
	local := s.Rows.Stage(names.Walk) + s.Rows.Stage(names.Pack) + s.Rows.Get("walk_pack").Time
	if !s.holds(local, ownsShare) {
		return nil
	}
	return []Finding{{
		ID: "local-bound", Stake: local,
		Text:   fmt.Sprintf("Walk and pack own %s.", s.ofActive(local)),
		Next:   "add ignores, narrow the suffixes, or cap harder",
		NotYet: "tune prompts",
	}}
}

var phaseCures = [...]string{
	names.Queue:      "the client's own limit on calls or connections",
	names.DNS:        "the resolver, and whether connections are reused",
	names.Connect:    "the network, and whether connections are reused",
	names.TLS:        "whether connections are reused",
	names.Send:       "the size of the prompt, and the uplink",
	names.FirstByte:  "the size of the prompt, its caching, and the server's load",
	names.FirstToken: "the size of the prompt, its caching, and reasoning that is not shown",
	names.Stream:     "the length of the reply, and the speed of decoding",
	names.Backoff:    "the status that caused the retries",
}

func (s subject) wireBound() []Finding {
	wire := s.Rows.Stage(names.Wire)
	if s.mock || !s.holds(wire-s.Rows.Phase(names.Queue)-s.Rows.Phase(names.Backoff), ownsShare) {
		return nil
	}
	owner := names.Unphased
	for phase := range names.Unphased {
		if s.Rows.Phase(phase) > s.Rows.Phase(owner) {
			owner = phase
		}
	}
	f := Finding{ID: "wire-bound", Stake: wire, Text: fmt.Sprintf("The wire owns %s.", s.ofActive(wire))}
	if owner == names.Unphased {
		f.Text += " Most of it is in no known phase."
		f.Next = "find the phase that owns it, with otelocc's transport or stagebar run --proxy"
		if slices.ContainsFunc(s.Calls, func(c timeline.Call) bool { return c.Stage == names.Wire && c.Has(span.Measured) }) {
			f.Next = "look at the calls that got no first byte"
		}
		return []Finding{f}
	}
	f.Text += fmt.Sprintf(" Its largest phase is %s, with %s.", owner, words.Time(s.Rows.Phase(owner)))
	f.Next = "look at " + phaseCures[owner]
	if owner == names.FirstByte && !slices.ContainsFunc(s.Calls, func(c timeline.Call) bool { return c.Has(span.Streamed) }) {
		f.Next = "look at the server's work: in a reply that is not streamed, first byte includes all of it"
	}
	return []Finding{f}
}

func (s subject) retries() []Finding {
	var failed, all time.Duration
	attempts, causes := 0, map[string]bool{}
	for _, c := range s.Calls {
		if c.Stage != names.Wire {
			continue
		}
		if all += c.Length(); c.Retried {
			failed += c.Length()
			attempts++
			causes[c.ErrorType()] = true
		}
	}
	if attempts == 0 {
		return nil
	}
	backoff := s.Rows.Phase(names.Backoff)
	stake := backoff + scale(s.Rows.Stage(names.Wire)-backoff, float64(failed)/float64(max(all, 1)))
	if !s.holds(stake, largeShare) {
		return nil
	}
	return []Finding{{
		ID: "retries", Stake: stake,
		Text: fmt.Sprintf("%s and %s of backoff took %s.",
			words.Count(attempts, "failed attempt"), words.Time(backoff), s.ofActive(stake)),
		Next:   "look at what caused them: " + words.List(slices.Sorted(maps.Keys(causes)), 3),
		NotYet: "blame decoding",
	}}
}

func (s subject) unclaimed() []Finding {
	other := s.Rows.Stage(names.Other)
	for _, holder := range s.Unclaimed {
		if holder.Name == names.SpanTokens { // The user asked for it, and knows what it is.
			other -= holder.Time
		}
	}
	// Where nothing arrived from a command, the report has better advice.
	if !s.holds(other, unclaimedShare) || len(s.Nodes) == 1 && s.Nodes[0].Pass > 0 {
		return nil
	}
	var gaps []string
	for _, gap := range s.Gaps {
		if gap.Inside == names.SpanTokens || len(gaps) > 0 && 20*gap.Length < other {
			continue
		}
		text := fmt.Sprintf("%s at %.3fs in %q", words.Time(gap.Length), gap.At.Seconds(), gap.Inside)
		if gap.After != "" {
			text += fmt.Sprintf(" after %q", gap.After)
		} else if gap.At == 0 && s.Nodes[0].Pass > 0 {
			text += " (its start-up)"
		}
		gaps = append(gaps, text)
	}
	return []Finding{{
		ID: "unclaimed", Stake: other,
		Text:   fmt.Sprintf("No stage owns %s.", s.ofActive(other)),
		Next:   "instrument the longest gaps: " + words.List(gaps, len(gaps)),
		NotYet: "blame the model",
	}}
}

func scale[T ~int64](length T, factor float64) T { return T(float64(length)*factor + 0.5) }
