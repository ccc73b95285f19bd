package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// An overloaded server serves up to some number of requests at once, and refuses those
// beyond. Its failures then lie above that load, and hardly any below. Failures with
// another cause are spread over all loads.

// overloadErrors are those by which a server itself says that it has too much.
var overloadErrors = []string{"429", "503", "529", "overloaded_error", "rate_limit_error"}

const (
	// overloadRate is the share of the calls above the safe load that must fail,
	// and overloadContrast how many times the rate below it that must be.
	overloadRate     = 0.2
	overloadContrast = 3
	// overloadChance is how likely the pattern may be to arise by chance, where
	// the errors do not themselves speak of overload.
	overloadChance = 0.01
)

// errorsBloom reports where a server fails calls only above some number in flight.
func (s subject) errorsBloom() (best Finding) {
	for _, requests := range s.servers {
		if slices.ContainsFunc(requests, refused) {
			best = larger(best, s.overloadAt(requests))
		}
	}
	return best
}

// refused reports whether a request failed, other than by the client's own choice.
func refused(r request) bool {
	return r.Has(span.Failed) && r.ErrorType() != names.ErrorCanceled && r.ErrorType() != names.ErrorClosedEarly
}

func (s subject) overloadAt(requests []request) Finding {
	served := filter(requests, func(r request) bool { return !refused(r) })
	countLoads(served)
	failures := filter(requests, refused)
	if len(failures) < 2 || len(served) == 0 {
		return Finding{}
	}
	loads := sampleOf(failures, func(r request) int32 { return loadMet(r, served) })
	// The lowest tenth of the failures may have another cause than the load.
	safe := min(loads[len(loads)/10]-1, peakLoad(served))
	lightFailed := count(failures, func(r request) bool { return loadMet(r, served) <= safe })
	lightServed := count(served, func(r request) bool { return r.load <= safe })
	if safe < 1 || lightServed == 0 {
		return Finding{}
	}
	light := lightFailed + lightServed
	heavy, heavyFailed := len(requests)-light, len(failures)-lightFailed
	rate := ratio(heavyFailed, heavy)
	if rate < overloadRate || rate < overloadContrast*ratio(lightFailed, light) {
		return Finding{}
	}
	// How likely the light calls were to come through if errors took no heed of the load.
	byChance := math.Pow(ratio(len(served), len(requests)), float64(lightServed))
	overloads := count(failures, func(r request) bool { return slices.Contains(overloadErrors, r.ErrorType()) })
	if 2*overloads < len(failures) && byChance > overloadChance {
		return Finding{}
	}
	return Finding{
		Stake:    s.timeOfFailures(failures),
		Evidence: inCalls(failures...),
		severe:   ratio(len(failures), len(requests)) >= notableShare,
		Text: fmt.Sprintf("Errors rise with occupancy: %d of %s failed with up to %d in flight, and %d of %d above that.",
			lightFailed, words.Count(light, "call"), safe, heavyFailed, heavy),
		Next:   fmt.Sprintf("cap the calls in flight at %d, and add jitter", safe),
		NotYet: "retry harder",
	}
}

// loadMet returns the load under which a request was refused. Requests overtake
// one another, so one that was sent after it may have reached the server first:
//
//	failure   |-------x
//	served       |-------------|   sent later, but before the refusal came
func loadMet(failure request, served []request) int32 {
	before, _ := slices.BinarySearchFunc(served, failure.End, func(r request, at int64) int {
		return cmp.Compare(r.sent, at)
	})
	if before > 0 && served[before-1].sent >= failure.sent {
		return max(failure.load, served[before-1].load+1)
	}
	return failure.load
}
