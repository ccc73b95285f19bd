package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/words"
)

// noise is the delay below which a busy machine explains as much as a queue does.
const noise = 20 * time.Millisecond

const serverQueueCure = "look at the server's queue, and how many requests it serves at once"

func (s subject) queueing(servers [][]request) []Finding {
	best := s.beforeSending()
	if !s.mock {
		for _, requests := range servers {
			for _, alike := range groupAlike(requests) {
				if f := cmp.Or(s.atServer(alike), s.heldBack(alike)); f.Stake > best.Stake {
					best = f
				}
			}
		}
	}
	if best.Stake == 0 {
		return nil
	}
	best.ID, best.NotYet = "queueing", "blame decoding"
	return []Finding{best}
}

// beforeSending looks for time lost in the client's queue and on new connections.
func (s subject) beforeSending() Finding {
	var phases [names.Send]time.Duration
	var lost, total time.Duration
	together, lastEnd := false, map[int32]int64{}
	for _, c := range s.Calls {
		together = together || lastEnd[c.Within] > c.Start+c.Slop()
		lastEnd[c.Within] = max(lastEnd[c.Within], c.End)
		if c.Kind == names.ToolCall && c.Facts().Phases[names.Queue].N() < int64(time.Millisecond) {
			continue
		}
		total += c.Length()
		for phase := range phases {
			length := time.Duration(c.Facts().Phases[phase].N())
			phases[phase], lost = phases[phase]+length, lost+length
		}
	}
	if !together && s.Occupancy.Peak() < 2 || lost < noise || float64(lost) < largeShare*float64(total) || !s.holds(s.shareOfCalls(lost), largeShare/2) {
		return Finding{}
	}
	worst := names.Phase(slices.Index(phases[:], slices.Max(phases[:])))
	return Finding{
		Stake: s.shareOfCalls(lost),
		Text: fmt.Sprintf("Calls overlapped, and spent %s of their %s before they were sent, %s of it in %s.",
			words.Time(lost), words.Time(total), words.Time(phases[worst]), worst),
		Next: "look at " + phaseCures[worst],
	}
}

// shareOfCalls turns time added up over parallel calls into wall time.
func (s subject) shareOfCalls(part time.Duration) time.Duration {
	var total time.Duration
	for _, c := range s.Calls {
		if c.Within == span.None {
			total += c.Length()
		}
	}
	return scale(part, min(1, float64(s.active)/float64(max(total, 1))))
}

// groupAlike returns the sets of requests whose waits can be compared. Unless a
// reply is streamed, the wait includes its generation, so only calls of one name are alike.
func groupAlike(requests []request) (groups [][]request) {
	type likeness struct {
		model, name string
		whole       bool
	}
	index := map[likeness]int{}
	for _, r := range requests {
		if _, known := r.wait(); !known {
			continue
		}
		key := likeness{model: r.Facts().Model}
		if !r.Has(span.Streamed) {
			key.whole, key.name = true, r.Name
		}
		if _, ok := index[key]; !ok {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], r)
	}
	return groups
}

// side is the requests that met a light load, or a heavy one.
type side struct {
	waits         []time.Duration
	input, output []int64
}

// atServer looks for a first byte that grows with the load, and not with the work.
func (s subject) atServer(requests []request) Finding {
	peak := peakLoad(requests)
	var light, heavy side
	alone := 0
	for _, r := range requests {
		if r.load == 1 {
			alone++
		}
		to := &light
		if r.load > peak/2 {
			to = &heavy
		}
		wait, _ := r.wait()
		to.waits = append(to.waits, wait)
		to.input = append(to.input, r.Facts().InputTokens.Or(r.Facts().BytesOut).N())
		to.output = append(to.output, r.Facts().OutputTokens.N())
	}
	if len(light.waits) == 0 || len(heavy.waits) < 2 {
		return Finding{}
	}
	usual, loaded := lowerMedian(light.waits), lowerMedian(heavy.waits)
	grows := loaded > scale(usual, 1.5) && loaded > usual+noise
	if len(light.waits) < 8 {
		// So few calls differ by chance, and more so where the wait includes the generation.
		grows = grows && loaded > scale(usual, 1.8) && slices.Max(heavy.waits) > scale(slices.Max(light.waits), 1.25) &&
			(alone > 1 || requests[0].Has(span.Streamed))
	}
	moreWork := lowerMedian(heavy.input) > scale(lowerMedian(light.input), 1.5) ||
		lowerMedian(heavy.output) > scale(lowerMedian(light.output), 1.25)
	if !grows || moreWork {
		return Finding{}
	}
	var lost time.Duration
	for _, wait := range heavy.waits {
		lost += max(wait-usual, 0)
	}
	return Finding{
		Stake: s.shareOfCalls(lost),
		Text: fmt.Sprintf("The wait for the first output grows with occupancy: %s with up to %d in flight, %s with up to %d.",
			words.Time(usual), peak/2, words.Time(loaded), peak),
		Next: serverQueueCure,
	}
}
