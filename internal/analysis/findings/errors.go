package findings

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// retries speaks where failed attempts, and the sleeps after them, take much of the run.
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
	if attempts == 0 || !s.holds(stake, largeShare) {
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

// overloadErrors are those by which a server itself says that it has too much.
var overloadErrors = []string{"429", "503", "529", "overloaded_error", "rate_limit_error"}

const (
	// bloomRate is the share of the calls above the safe load that must fail,
	// and bloomContrast how many times the rate below it that must be.
	bloomRate     = 0.2
	bloomContrast = 3
	// bloomChance is how likely the pattern may be to arise by chance, where
	// the errors do not themselves speak of overload.
	bloomChance = 0.01
)

// errorsBloom speaks where a server fails calls only above some number in flight.
func (s subject) errorsBloom() (best Finding) {
	for _, requests := range s.servers {
		if slices.ContainsFunc(requests, refused) {
			best = larger(best, s.bloomAt(requests))
		}
	}
	return best
}

// refused reports whether a request failed, other than by the client's own choice.
func refused(r request) bool {
	return r.Has(span.Failed) && r.ErrorType() != names.ErrorCanceled && r.ErrorType() != names.ErrorClosedEarly
}

func (s subject) bloomAt(requests []request) Finding {
	served := slices.DeleteFunc(slices.Clone(requests), refused)
	countLoads(served)
	failures := slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !refused(r) })
	if len(failures) < 2 || len(served) == 0 {
		return Finding{}
	}
	loads := sampleOf(failures, func(r request) int32 { return loadMet(r, served) })
	// The lowest tenth of the failures may be strays, which have another cause.
	safe := min(loads[len(loads)/10]-1, peakLoad(served))
	lightFailed := count(failures, func(r request) bool { return loadMet(r, served) <= safe })
	lightServed := count(served, func(r request) bool { return r.load <= safe })
	if safe < 1 || lightServed == 0 {
		return Finding{}
	}
	light := lightFailed + lightServed
	heavy, heavyFailed := len(requests)-light, len(failures)-lightFailed
	rate := ratio(heavyFailed, heavy)
	if rate < bloomRate || rate < bloomContrast*ratio(lightFailed, light) {
		return Finding{}
	}
	// How likely the light calls were to come through if errors took no heed of the load.
	byChance := math.Pow(ratio(len(served), len(requests)), float64(lightServed))
	overloads := count(failures, func(r request) bool { return slices.Contains(overloadErrors, r.ErrorType()) })
	if 2*overloads < len(failures) && byChance > bloomChance {
		return Finding{}
	}
	return Finding{
		Stake: max(scale(s.active, ratio(len(failures), len(requests))), 1),
		Text: fmt.Sprintf("Errors rise with occupancy: %d of %s failed with up to %d in flight, and %d of %d above that.",
			lightFailed, words.Count(light, "call"), safe, heavyFailed, heavy),
		Next:   fmt.Sprintf("cap the calls in flight at %d, and add jitter", safe),
		NotYet: "retry harder",
	}
}

// loadMet returns the load under which a request was refused. Requests overtake
// one another, so it may also have met those that were sent before its refusal came.
func loadMet(failure request, served []request) int32 {
	before, _ := slices.BinarySearchFunc(served, failure.End, func(r request, at int64) int { return cmp.Compare(r.sent, at) })
	if before > 0 && served[before-1].sent >= failure.sent {
		return max(failure.load, served[before-1].load+1)
	}
	return failure.load
}

func count(requests []request, is func(request) bool) (n int) {
	for _, r := range requests {
		if is(r) {
			n++
		}
	}
	return n
}
