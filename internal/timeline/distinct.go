package timeline

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// lead is the first half of a trace's id, as a number that sorts as the id does.
func (id *TraceID) lead() int64 { return int64(binary.BigEndian.Uint64(id[:]) ^ 1<<63) }

func compareIDs(a *Span, trace TraceID, id uint64) int {
	if a.Trace != trace {
		return bytes.Compare(a.Trace[:], trace[:])
	}
	return cmp.Compare(a.ID, id)
}

// Distinct returns one copy of each span, ordered by id.
func Distinct(spans []*Span) []*Span { return distinct(spans, nil) }

func distinct(spans []*Span, order []moment) []*Span {
	for i, s := range spans {
		order = append(order, moment{at: s.Trace.lead(), node: int32(i)})
	}
	sortMany(order, func(x, y moment) int {
		a, b := spans[x.node], spans[y.node]
		if c := compareIDs(a, b.Trace, b.ID); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.Flags&Unfinished, b.Flags&Unfinished),
			cmp.Compare(b.End, a.End), cmp.Compare(b.Start, a.Start), cmp.Compare(a.Name, b.Name))
	})
	sorted := make([]*Span, len(spans))
	for i, m := range order {
		sorted[i] = spans[m.node]
	}
	return slices.CompactFunc(sorted, func(a, b *Span) bool {
		return a.ID != 0 && a.ID == b.ID && a.Trace == b.Trace
	})
}

// Find returns the place of a span in the result of [Distinct].
func Find(spans []*Span, trace TraceID, id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(spans, id, func(s *Span, id uint64) int { return compareIDs(s, trace, id) })
}
