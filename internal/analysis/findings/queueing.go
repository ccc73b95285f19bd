package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Calls that overlap can wait for one another in three places. The client's own queue
// is measured, as the phases before a request is sent. A server's queue is hidden in
// the wait, and is inferred: from a fixed number of slots (slots.go), or else from a
// wait that grows with the load (batching.go).

// ifSlotsFit holds where a number of slots explains the waits. Such a queue, as it
// builds up, looks like a slowing server.
const ifSlotsFit condition = "slots fit"

// queueing reports where calls wait for one another, in the client or at the server.
func (s subject) queueing() Finding {
	var atServer Finding
	if !s.Mock {
		atServer = s.bestOfPeers(s.queueAtServer)
	}
	limiters := s.limiters()
	if len(limiters) > 0 && !atServer.empty() { // A larger limiter would only move its queue there.
		return atServer
	}
	if f := s.tooSmall(limiters); !f.empty() {
		return f
	}
	return larger(s.queueInClient(), atServer)
}

func (s subject) queueFinding(lost time.Duration, text, next string) Finding {
	stake := s.wallTime(lost)
	if !s.matters(stake) {
		return Finding{}
	}
	return Finding{Stake: stake, Text: text, Next: next, NotYet: "blame how fast the model writes, or the prompt"}
}

// queueInClient looks for time lost in the client's own queue and on new connections.
func (s subject) queueInClient() Finding {
	var phases [work.Send]time.Duration
	var lost, total time.Duration
	for _, c := range s.Calls {
		// A tool is a part of this only if a limiter held it up.
		if c.Kind == work.ToolCall && c.Facts().Phases[work.Queue].N() < int64(time.Millisecond) {
			continue
		}
		total = plus(total, c.Length())
		for phase := range phases {
			length := time.Duration(c.Facts().Phases[phase].N())
			phases[phase] = plus(phases[phase], length)
			lost = plus(lost, length)
		}
	}
	if ratio(lost, total) < largeShare || !s.hasShare(s.wallTime(lost), notableShare) || !s.callsOverlap() {
		return Finding{}
	}
	worst := work.Phase(slices.Index(phases[:], slices.Max(phases[:])))
	text := fmt.Sprintf("Calls overlapped, and spent %s of their %s before they were sent, %s of it in %s.",
		words.Time(lost), words.Time(total), words.Time(phases[worst]), worst)
	return s.queueFinding(lost, text, "look at "+phaseAdvice[worst])
}

// callsOverlap reports whether the agent ever made two calls at once. Behind a
// limit of one, the occupancy does not show that.
func (s subject) callsOverlap() bool {
	lastEnd := map[int32]int64{} // by the enclosing call
	for _, c := range s.Calls {
		if lastEnd[c.Within] > c.Start+c.Slop() {
			return true
		}
		lastEnd[c.Within] = max(lastEnd[c.Within], c.End)
	}
	return s.Occupancy.Peak() > 1
}

func (s subject) queueAtServer(peers []request) Finding {
	if peakLoad(peers) < 2 {
		return Finding{}
	}
	// In flight = rate × time. Under a steady rate, more in flight is only the effect of a longer
	// wait, and a server that slows down looks like one that falls behind. That is left to slowing.
	if t, slowed := findTrend(subsample(peers), request.wait); slowed && isSteady(t) {
		return Finding{}
	}
	q, fits := fitSlots(peers)
	if !fits {
		return s.slowerUnderLoad(peers)
	}
	text := fmt.Sprintf("The server seems to have %s. "+
		"With up to %d in flight, %d of %s waited for one: %s took up to %s, against %s.",
		words.Count(q.slots, "slot"), peakLoad(peers), q.held, words.Count(len(peers), "call"),
		peers[0].waitName(), words.Time(q.longest), words.Time(q.usual))
	f := s.queueFinding(q.lost, text,
		fmt.Sprintf("shorten the server's queue: give it more slots than %d, or send fewer calls at once", q.slots))
	f.meets = append(f.meets, ifSlotsFit)
	return judgeLimiters(f, s.limiters(), q.slots)
}

// ServerQueue is a server's fixed number of slots, as a run's waits show it.
type ServerQueue struct {
	Slots int
	Waits map[int32]time.Duration // for a slot, by the node of each of its calls
}

// ServerQueues returns the queues that a run shows.
func ServerQueues(t *timeline.Timeline) (queues []ServerQueue) {
	for _, peers := range groupPeers(requestsByServer(t.Calls)) {
		if peers[0].isOnlyStamped() || peakLoad(peers) < 2 {
			continue
		}
		if q, fits := fitSlots(peers); fits {
			waits := map[int32]time.Duration{}
			for i, r := range q.order {
				waits[r.Index] = min(q.delays[i], r.wait())
			}
			queues = append(queues, ServerQueue{q.slots, waits})
		}
	}
	return queues
}
