package timeline

import (
	"cmp"
	"slices"
	"sync"
)

// moment is something that happens to a node during a sweep.
type moment struct {
	at   int64
	node int32
	what int8
}

func byStep(a, b moment) int { return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.node, b.node)) }

// sortMoments sorts by time, and then by tie.
func sortMoments(moments []moment, tie func(a, b moment) int) {
	slices.SortFunc(moments, func(a, b moment) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return tie(a, b)
	})
}

// sortMany is sortMoments for a slice as long as the run. It splits that around
// a middling time, and sorts the halves at once.
func sortMany(moments []moment, tie func(a, b moment) int) {
	var sample [101]int64
	if len(moments) < 100*len(sample) {
		sortMoments(moments, tie)
		return
	}
	for i := range sample {
		sample[i] = moments[i*(len(moments)/len(sample))].at
	}
	slices.Sort(sample[:])
	low, high := 0, len(moments)
	for pivot := sample[len(sample)/2]; low < high; {
		if moments[low].at < pivot {
			low++
		} else if high--; moments[high].at < pivot {
			moments[low], moments[high] = moments[high], moments[low]
		}
	}
	var early sync.WaitGroup
	early.Go(func() { sortMoments(moments[:low], tie) })
	sortMoments(moments[low:], tie)
	early.Wait()
}
