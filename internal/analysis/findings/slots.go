package findings

import (
	"cmp"
	"slices"
	"time"
)

// A server with n slots works on n requests at once, and starts the next when one
// of those ends. The client sees every end, so for any n it can work out how long
// each request would have been held back. If taking that off leaves all of them
// with about the same wait, the server has n slots. With two:
//
//	a   |=======|
//	b    |==========|
//	c     |.....=======|   held back (.) until a ends

const (
	// mostSlots is the largest number of slots that is tried.
	mostSlots = 64
	// fitWindow is how many requests, around the peak load, the numbers are tried on.
	fitWindow = 1000
	// heldGrowth is how many times the usual wait the held requests must take.
	heldGrowth = 1.3
	// manyHeld is the number of held requests from which a fit is hardly luck.
	manyHeld = 8
	// The share of the waits' scatter that a fit may leave unexplained. A few whole
	// replies of different lengths easily line up by chance, so they get the least.
	toleranceOfMany     = 0.5
	toleranceOfFew      = 0.25
	toleranceOfFewWhole = 0.1
)

// slotQueue is what a number of slots makes of some requests.
type slotQueue struct {
	slots       int
	held        int           // the requests that had to wait for a slot
	lost        time.Duration // by all of those
	longest     time.Duration // the longest wait of one, for its first output
	usual       time.Duration // the wait of the others
	unexplained float64       // the share of the waits' scatter that is left

	order  []request       // in which the requests took their slots
	delays []time.Duration // of each, until it had one
}

// fitSlots returns the queue that explains the requests' waits best, if one does.
func fitSlots(peers []request) (best slotQueue, fits bool) {
	window := aroundPeak(peers)
	// Requests that are sent together arrive in any order. The order of their first
	// outputs then tells which got a slot first.
	asSent := func(requests []request) []request { return requests }
	orders := []func([]request) []request{asSent, asAnswered}
	var bestOrder func([]request) []request
	for _, order := range orders {
		requests := order(window)
		for slots := 1; slots < int(peakLoad(window)) && slots <= mostSlots; slots++ {
			q, plausible := trySlots(requests, slots)
			if plausible && (bestOrder == nil || q.unexplained < best.unexplained) {
				best, bestOrder = q, order
			}
		}
	}
	if bestOrder == nil {
		return slotQueue{}, false
	}
	return trySlots(bestOrder(peers), best.slots)
}

func aroundPeak(peers []request) []request {
	peak := peakLoad(peers)
	at := slices.IndexFunc(peers, func(r request) bool { return r.load == peak })
	first := max(at-fitWindow/2, 0)
	return peers[first:min(first+fitWindow, len(peers))]
}

// asAnswered reorders each burst by its first outputs.
func asAnswered(requests []request) []request {
	requests = slices.Clone(requests)
	for first, next := 0, 0; first < len(requests); first = next {
		for next < len(requests) && requests[next].sent-requests[first].sent <= int64(noise) {
			next++
		}
		slices.SortStableFunc(requests[first:next], func(a, b request) int {
			return cmp.Compare(a.firstOutput, b.firstOutput)
		})
	}
	return requests
}

// heldBack returns how long each request would have waited for one of that many
// slots, if they were taken in this order.
func heldBack(requests []request, slots int) []time.Duration {
	delays := make([]time.Duration, len(requests))
	var busyUntil []int64 // of each slot, the soonest first
	for i, r := range requests {
		if len(busyUntil) == slots {
			delays[i] = time.Duration(max(busyUntil[0]-r.sent, 0))
			busyUntil = slices.Delete(busyUntil, 0, 1)
		}
		at, _ := slices.BinarySearch(busyUntil, r.End)
		busyUntil = slices.Insert(busyUntil, at, r.End)
	}
	return delays
}

// trySlots reports how well a number of slots explains the requests' waits.
func trySlots(requests []request, slots int) (q slotQueue, plausible bool) {
	delays := heldBack(requests, slots)
	q.order, q.delays = requests, delays
	var held, free []request
	for i, r := range requests {
		if delays[i] > noise {
			held = append(held, r)
			q.lost = plus(q.lost, min(delays[i], r.wait()))
			q.longest = max(q.longest, r.wait())
		} else {
			free = append(free, r)
		}
	}
	if len(held) == 0 {
		return q, false
	}
	q.slots, q.held, q.usual = slots, len(held), sampleOf(free, request.wait).median()

	var scatter, left float64
	// A request that answers before its slot was free, or that does all of its work
	// in a fraction of the usual time, was not held back after all.
	quickest, tooSoon := -noise/2, 0
	if requests[0].isWhole() {
		quickest = q.usual / 4
	}
	for i, r := range requests {
		scatter += float64((r.wait() - q.usual).Abs())
		left += float64((r.wait() - delays[i] - q.usual).Abs())
		if delays[i] > noise && r.wait()-delays[i] < quickest {
			tooSoon++
		}
	}
	q.unexplained = left / max(scatter, 1)
	slower := sampleOf(held, request.wait).median()-noise > scale(q.usual, heldGrowth)
	return q, slower && ratio(tooSoon, q.held) <= notableShare && q.unexplained <= tolerance(held, free)
}

// tolerance returns how much a fit may leave unexplained, or less than 0 where no fit would convince.
func tolerance(held, free []request) float64 {
	switch {
	case len(held) >= manyHeld:
		return toleranceOfMany
	case !held[0].isWhole():
		return toleranceOfFew
	case len(held) == 1 || hasMoreWork(held, free):
		return -1 // Such a call may just have had more to do.
	}
	return toleranceOfFewWhole
}
