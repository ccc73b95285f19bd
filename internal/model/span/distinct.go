package span

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/stagebar/stagebar/internal/instrument/contain"
)

// Keyed is an index with the number to sort it by. Sorting these is several times
// faster than sorting pointers to spans, which would be read on every comparison.
type Keyed struct {
	Key   int64
	Index int32
}

// worthTwoCores is the length from which the halves of a list are sorted side by side.
const worthTwoCores = 1 << 16

// SortKeyed sorts by key, and equal keys by tie, which is given their indexes
// and must be safe for concurrent use.
func SortKeyed(order []Keyed, tie func(a, b int32) int) {
	sort := func(part []Keyed) {
		slices.SortFunc(part, func(a, b Keyed) int {
			if a.Key != b.Key {
				return cmp.Compare(a.Key, b.Key)
			}
			return tie(a.Index, b.Index)
		})
	}
	if len(order) < worthTwoCores {
		sort(order)
		return
	}
	lower, upper := halve(order)
	contain.Together(func() { sort(lower) }, func() { sort(upper) })
}

// halve moves the keys that are below the median of a sample to the front.
func halve(order []Keyed) (lower, upper []Keyed) {
	var sample [255]int64
	for i := range sample {
		sample[i] = order[i*(len(order)/len(sample))].Key
	}
	slices.Sort(sample[:])
	below := 0
	for i, k := range order {
		if k.Key < sample[len(sample)/2] {
			order[i], order[below] = order[below], k
			below++
		}
	}
	return order[:below], order[below:]
}

// lead is the first half of a trace's id, as a number that sorts as the id does.
func (id *TraceID) lead() int64 { return int64(binary.BigEndian.Uint64(id[:]) ^ 1<<63) }

func compareIDs(a *Span, trace TraceID, id uint64) int {
	if a.Trace != trace {
		return bytes.Compare(a.Trace[:], trace[:])
	}
	return cmp.Compare(a.ID, id)
}

// Distinct returns one copy of each span, ordered by id. A span comes twice when
// it was written while still open, or when two inputs overlap. The finished copy
// wins, or else the latest.
func Distinct(spans []*Span) []*Span { return distinct(spans, make([]Keyed, len(spans))) }

// distinct sorts in order, which has room for each span.
func distinct(spans []*Span, order []Keyed) []*Span {
	for i, s := range spans {
		order[i] = Keyed{s.Trace.lead(), int32(i)}
	}
	SortKeyed(order, func(i, j int32) int {
		a, b := spans[i], spans[j]
		if c := compareIDs(a, b.Trace, b.ID); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.Flags&Unfinished, b.Flags&Unfinished),
			cmp.Compare(b.End, a.End), cmp.Compare(b.Start, a.Start), cmp.Compare(a.Name, b.Name))
	})
	sorted := make([]*Span, len(spans))
	for i, k := range order {
		sorted[i] = spans[k.Index]
	}
	return slices.CompactFunc(sorted, func(a, b *Span) bool {
		return a.ID != 0 && a.ID == b.ID && a.Trace == b.Trace
	})
}

// Find returns the place of a span in the result of [Distinct].
func Find(spans []*Span, trace TraceID, id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(spans, id, func(s *Span, id uint64) int { return compareIDs(s, trace, id) })
}
