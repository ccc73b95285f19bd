package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/words"
)

// A server that batches its requests, or shares its capacity with other clients, has no
// fixed number of slots. Each request just waits longer, the more are in flight.

const (
	// loadGrowth is how many times longer the wait must be under a heavy load.
	loadGrowth = 1.5
	// leastLoaded is how many calls each side needs for its median to mean much.
	leastLoaded = 8
	// moreDone is how many times the calls a second must grow for a heavier load to pay.
	moreDone = 1.2
)

// slowerUnderLoad looks for a wait that grows with the load, and not with the work.
func (s subject) slowerUnderLoad(peers []request) Finding {
	some := subsample(peers)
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
		peers[0].waitName(), words.Time(usual), peakLoad(light),
		words.Time(sampleOf(heavy, request.wait).median()), peakLoad(heavy))
	if limiters := s.limiters(); len(limiters) > 0 {
		size, rate := limiters[len(limiters)-1].size, func(some []request) float64 {
			return float64(peakLoad(some)) / max(float64(sampleOf(some, request.length).median()), 1)
		}
		if rate(heavy) < rate(light)*moreDone {
			text += fmt.Sprintf(" A limiter of %d is too large: no more gets done than with %d.", size, peakLoad(light))
		} else {
			text += fmt.Sprintf(" A limiter of %d is not too large: more still gets done than with %d.", size, peakLoad(light))
		}
	}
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
	longer := loaded.median()-noise > scale(usual.median(), loadGrowth)
	apart := loaded.median() > scale(usual.quantile(0.9), quartileGap)
	return light, heavy, longer && apart && !hasMoreWork(heavy, light)
}

// isSteady reports whether the late requests were sent at the same pace as the early ones, and
// not as replies came. Clients that each wait for a reply cannot outrun a full server.
func isSteady(t trend) bool {
	took := func(some []request) int64 { return some[len(some)-1].sent - some[0].sent }
	var ends []int64
	for _, r := range t.late {
		ends = append(ends, r.End)
	}
	slices.Sort(ends)
	onReply := count(t.late, func(r request) bool {
		before, _ := slices.BinarySearch(ends, r.sent+1)
		return before > 0 && r.sent-ends[before-1] < took(t.late)/int64(len(t.late))/10
	})
	pace := ratio(took(t.early), took(t.late))
	isBurst := took(t.late) < int64(len(t.late))*int64(time.Millisecond)
	return !isBurst && pace < loadGrowth && pace > 1/loadGrowth &&
		len(t.late) >= sureStretch && ratio(onReply, len(t.late)) < ownsShare
}
