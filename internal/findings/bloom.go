package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/words"
)

// overloadErrors are those by which a server itself says that it has too much.
var overloadErrors = []string{"429", "503", "529", "overloaded_error", "rate_limit_error"}

func (s subject) errorsBloom(servers [][]request) []Finding {
	var best Finding
	for _, requests := range servers {
		if f := s.bloomAt(requests); f.Stake > best.Stake {
			best = f
		}
	}
	if best.Stake == 0 {
		return nil
	}
	return []Finding{best}
}

func refused(r request) bool {
	return r.Has(span.Failed) && r.ErrorType() != names.ErrorCanceled && r.ErrorType() != names.ErrorClosedEarly
}

func (s subject) bloomAt(requests []request) Finding {
	if !slices.ContainsFunc(requests, refused) {
		return Finding{}
	}
	served := withLoads(slices.DeleteFunc(slices.Clone(requests), refused))
	var loads []int
	overloads := 0
	for _, r := range requests {
		if !refused(r) {
			continue
		}
		// Requests overtake one another, so a quick refusal also met those sent just after it.
		load := r.load
		if before, _ := slices.BinarySearchFunc(served, r.End, func(r request, at int64) int { return cmp.Compare(r.sent, at) }); before > 0 {
			if last := served[before-1]; last.sent >= r.sent {
				load = max(load, last.load+1)
			}
		}
		loads = append(loads, load)
		if slices.Contains(overloadErrors, r.ErrorType()) {
			overloads++
		}
	}
	if len(loads) < 2 || len(served) == 0 {
		return Finding{}
	}
	slices.Sort(loads)
	clean := min(loads[len(loads)/10]-1, peakLoad(served))
	stray, _ := slices.BinarySearch(loads, clean+1)
	light := stray
	for _, r := range served {
		if r.load <= clean {
			light++
		}
	}
	failures, heavy := len(loads)-stray, len(requests)-light
	rate := float64(failures) / float64(heavy)
	// How likely the light calls were to come through if errors took no heed of the load.
	byChance := math.Pow(1-float64(len(loads))/float64(len(requests)), float64(light-stray))
	if clean < 1 || light == stray || rate < largeShare || 3*float64(stray) > rate*float64(light) ||
		2*overloads < len(loads) && byChance > 0.01 {
		return Finding{}
	}
	return Finding{
		ID: "errors-bloom", Stake: max(scale(s.active, float64(len(loads))/float64(len(requests))), 1),
		Text: fmt.Sprintf("Errors rise with occupancy: %d of %s failed with up to %d in flight, and %d of %d above that.",
			stray, words.Count(light, "call"), clean, failures, heavy),
		Next:   fmt.Sprintf("cap the calls in flight at %d, and add jitter", clean),
		NotYet: "retry harder",
	}
}
