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

// sortMoments sorts by time, and then by tie. Sorting is most of an analysis, so a
// long slice is split around a middling time, and its halves are sorted at once.
func sortMoments(moments []moment, tie func(a, b moment) int) {
	order := func(a, b moment) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return tie(a, b)
	}
	var sample [101]int64
	if len(moments) < 100*len(sample) {
		slices.SortFunc(moments, order)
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
	early.Go(func() { slices.SortFunc(moments[:low], order) })
	slices.SortFunc(moments[low:], order)
	early.Wait()
}

// sweep calls each for every moment in order of time, and then settle once for
// each instant, with the time of the next one.
func sweep(moments []moment, each func(moment), settle func(now, next int64)) {
	sortMoments(moments, byStep)
	for i, m := range moments {
		each(m)
		if i+1 == len(moments) {
			settle(m.at, m.at)
		} else if next := moments[i+1].at; next != m.at {
			settle(m.at, next)
		}
	}
}
