package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A call's time on the wire is a row of phases, and each has its own usual causes.
// So where no rule knows better, the largest phase says where to look.

// wellCached is the share of the input from the cache that leaves little to win in the prompt.
const wellCached = 0.75

// wireBound reports where a run mostly waits for its servers.
func (s subject) wireBound() Finding {
	if s.ofCodingAgent() {
		return s.modelLeads()
	}
	wire := s.Rows.Stage(work.Wire)
	// The client itself loses the time in its queue and in backoff.
	if !s.hasShare(wire-s.Rows.Phase(work.Queue)-s.Rows.Phase(work.Backoff), ownsShare) {
		return Finding{}
	}
	f := Finding{Stake: wire, Evidence: inStages(work.Wire), Text: fmt.Sprintf("The wire owns %s.", s.ofActive(wire))}
	phase, length := s.largestPhase()
	switch {
	case phase == work.Unphased && s.anyCall(isMeasuredWire):
		f.Text += " Most of it is in no known phase."
		f.Next = "look at the calls that got no first byte"
	case phase == work.Unphased:
		f.Text += " Most of it is in no known phase."
		f.Next = "this input has no times for the phases, such as the first token: " + s.measureCalls()
	case phase == work.FirstToken && s.Rows.Phase(work.FirstByte) > length/2 && !s.anyCall(isStreamed):
		f.Text += fmt.Sprintf(" Its largest phase is first_byte, with %s.", words.Time(length))
		f.Next = "look at the server's work: in a reply that is not streamed, first byte includes all of it"
	case phase == work.FirstToken:
		f.Text += fmt.Sprintf(" Its largest part is the wait for the first token, with %s.", words.Time(length))
		f.Next = "look at " + phaseAdvice[phase]
		if tokens := s.Usage(); ratio(tokens.CachedTokens.N(), tokens.InputTokens.N()) >= wellCached {
			f.Next = "the prompt mostly comes from the cache already, so try a quicker model or server, or fewer calls"
		}
	default:
		f.Text += fmt.Sprintf(" Its largest phase is %s, with %s.", phase, words.Time(length))
		f.Next = "look at " + phaseAdvice[phase]
	}
	return f
}

func isMeasuredWire(c timeline.Call) bool { return c.Stage == work.Wire && c.Has(span.Measured) }

func isStreamed(c timeline.Call) bool { return c.Has(span.Streamed) }

// largestPhase counts the first byte as a part of the first token. They are one
// wait, which each server cuts in two wherever it happens to send its headers.
func (s subject) largestPhase() (largest work.Phase, length time.Duration) {
	largest, length = work.Unphased, s.Rows.Phase(work.Unphased)
	for phase := range work.Unphased {
		own := s.Rows.Phase(phase)
		if phase == work.FirstToken {
			own += s.Rows.Phase(work.FirstByte)
		}
		if phase != work.FirstByte && own > length {
			largest, length = phase, own
		}
	}
	return largest, length
}
