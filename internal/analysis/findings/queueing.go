package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// ifSlotsFit holds where a number of slots explains the waits. Such a queue, as it
// builds up, looks like a slowing server.
const ifSlotsFit condition = "slots fit"

// queueing speaks where calls wait for one another, in the client or at the server.
func (s subject) queueing() Finding {
	if s.mock {
		return s.queueInClient()
	}
	return larger(s.queueInClient(), s.bestOfPeers(s.queueAtServer))
}

func (s subject) queueFinding(lost time.Duration, text, next string) Finding {
	stake := s.onTheWall(lost)
	if !s.matters(stake) {
		return Finding{}
	}
	return Finding{Stake: stake, Text: text, Next: next, NotYet: "blame decoding, or the prompt"}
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
	if ratio(lost, total) < largeShare || !s.holds(s.onTheWall(lost), notableShare) || !s.callsOverlap() {
		return Finding{}
	}
	worst := work.Phase(slices.Index(phases[:], slices.Max(phases[:])))
	text := fmt.Sprintf("Calls overlapped, and spent %s of their %s before they were sent, %s of it in %s.",
		words.Time(lost), words.Time(total), words.Time(phases[worst]), worst)
	return s.queueFinding(lost, text, "look at "+phaseCures[worst])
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
	q, fits := fitSlots(peers)
	if !fits {
		return s.slowerUnderLoad(peers)
	}
	text := fmt.Sprintf("The server seems to have %s. With up to %d in flight, %d of %s waited for one: %s took up to %s, against %s.",
		words.Count(q.slots, "slot"), peakLoad(peers), q.held, words.Count(len(peers), "call"),
		peers[0].waitName(), words.Time(q.longest), words.Time(q.usual))
	f := s.queueFinding(q.lost, text,
		fmt.Sprintf("shorten the server's queue: give it more slots than %d, or send fewer calls at once", q.slots))
	f.meets = append(f.meets, ifSlotsFit)
	return f
}

const (
	// loadGrowth is how many times longer the wait must be under a heavy load.
	loadGrowth = 1.5
	// leastLoaded is how many calls each side needs for its median to mean much.
	leastLoaded = 8
)

// slowerUnderLoad looks for a wait that grows with the load, and not with the work.
// That is how a server looks that batches its requests, or shares them with others.
func (s subject) slowerUnderLoad(peers []request) Finding {
	some := thin(peers)
	light, heavy, grows := splitByLoad(some)
	if !grows {
		return Finding{}
	}
	// A server that slows down half-way keeps more calls in flight from then on,
	// with no queue. So the load must also tell within its first or last third.
	if _, slowed := findTrend(some, request.wait); slowed {
		_, _, early := splitByLoad(some[:len(some)/3])
		_, _, late := splitByLoad(some[len(some)-len(some)/3:])
		if !early && !late {
			return Finding{}
		}
	}
	usual := sampleOf(light, request.wait).median()
	var lost time.Duration
	for _, r := range heavy {
		lost = plus(lost, max(r.wait()-usual, 0))
	}
	lost = scale(lost, ratio(len(peers), len(some)))
	text := fmt.Sprintf("The wait for %s grows with occupancy: %s with up to %d in flight, %s with up to %d.",
		peers[0].waitName(), words.Time(usual), peakLoad(light), words.Time(sampleOf(heavy, request.wait).median()), peakLoad(heavy))
	return s.queueFinding(lost, text, "look at the server's queue, and how many requests it serves at once")
}

// splitByLoad parts the requests at half of the peak load, and reports whether
// the heavy side waited clearly longer for the same work.
func splitByLoad(peers []request) (light, heavy []request, grows bool) {
	half := peakLoad(peers) / 2
	for _, r := range peers {
		if r.load > half {
			heavy = append(heavy, r)
		} else {
			light = append(light, r)
		}
	}
	if len(light) < leastLoaded || len(heavy) < leastLoaded {
		return light, heavy, false
	}
	usual, loaded := sampleOf(light, request.wait), sampleOf(heavy, request.wait)
	grows = loaded.median()-noise > scale(usual.median(), loadGrowth) && loaded.median() > scale(usual.quantile(0.9), quartileGap)
	return light, heavy, grows && !hasMoreWork(heavy, light)
}

// hasMoreWork reports whether some requests had clearly more to do before their
// first output than others had.
func hasMoreWork(some, others []request) bool {
	const moreInput, moreOutput = 1.5, 1.25
	return sampleOf(some, request.uncached).median() > scale(sampleOf(others, request.uncached).median(), moreInput) ||
		sampleOf(some, request.awaited).median() > scale(sampleOf(others, request.awaited).median(), moreOutput)
}
