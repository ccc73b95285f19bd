package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// phaseCures says what to look at where a phase is long.
var phaseCures = [...]string{
	work.Queue:      "the client's own limit on calls or connections",
	work.DNS:        "the resolver, and whether connections are reused",
	work.Connect:    "the network, and whether connections are reused",
	work.TLS:        "whether connections are reused",
	work.Send:       "the size of the prompt, and the uplink",
	work.FirstToken: "the size of the prompt, its caching, and the server's load",
	work.Stream:     "the length of the reply, and the speed of decoding",
	work.Backoff:    "the status that caused the retries",
}

// measureCalls is the advice where an input lacks what only the bytes of a call show.
const measureCalls = "run the agent under stagebar run --proxy auto, or give a Go agent otelocc's transport"

// wellCached is the share of the input from the cache that leaves little to win in the prompt.
const wellCached = 0.75

// wireBound is the general finding for a run that mostly waits for its servers.
// The rules that know a cause replace it.
func (s subject) wireBound() Finding {
	wire := s.Rows.Stage(work.Wire)
	// The client itself loses the time in its queue and in backoff.
	if !s.holds(wire-s.Rows.Phase(work.Queue)-s.Rows.Phase(work.Backoff), ownsShare) {
		return Finding{}
	}
	f := Finding{Stake: wire, Text: fmt.Sprintf("The wire owns %s.", s.ofActive(wire))}
	phase, length := s.largestPhase()
	switch {
	case phase == work.Unphased && s.anyCall(isMeasuredWire):
		f.Text += " Most of it is in no known phase."
		f.Next = "look at the calls that got no first byte"
	case phase == work.Unphased:
		f.Text += " Most of it is in no known phase."
		f.Next = "this input has no times for the phases, such as the first token: " + measureCalls
	case phase == work.FirstToken && s.Rows.Phase(work.FirstByte) > length/2 && !s.anyCall(isStreamed):
		f.Text += fmt.Sprintf(" Its largest phase is first_byte, with %s.", words.Time(length))
		f.Next = "look at the server's work: in a reply that is not streamed, first byte includes all of it"
	case phase == work.FirstToken:
		f.Text += fmt.Sprintf(" Its largest part is the wait for the first token, with %s.", words.Time(length))
		f.Next = "look at " + phaseCures[phase]
		if tokens := s.Usage(); ratio(tokens.CachedTokens.N(), tokens.InputTokens.N()) >= wellCached {
			f.Next = "the prompt mostly comes from the cache already, so try a quicker model or server, or fewer calls"
		}
	default:
		f.Text += fmt.Sprintf(" Its largest phase is %s, with %s.", phase, words.Time(length))
		f.Next = "look at " + phaseCures[phase]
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
