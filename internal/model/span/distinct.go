package span

import (
	"bytes"
	"cmp"
	"slices"
)

// Distinct returns one copy of each span, ordered by trace and id. A span comes twice
// when it was written while still open, or when two inputs overlap. The finished copy
// wins, or else the latest. Spans with no id are all kept.
func Distinct(spans []*Span) []*Span {
	sorted := slices.Clone(spans)
	slices.SortFunc(sorted, func(a, b *Span) int {
		if order := compareIDs(a, b.Trace, b.ID); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Flags&Unfinished, b.Flags&Unfinished),
			cmp.Compare(b.End, a.End), cmp.Compare(b.Start, a.Start), cmp.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(sorted, func(a, b *Span) bool {
		return a.ID != 0 && a.ID == b.ID && a.Trace == b.Trace
	})
}

// Find returns the place of a span in the result of [Distinct].
func Find(spans []*Span, trace TraceID, id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(spans, id, func(s *Span, id uint64) int { return compareIDs(s, trace, id) })
}

func compareIDs(a *Span, trace TraceID, id uint64) int {
	if a.Trace != trace {
		return bytes.Compare(a.Trace[:], trace[:])
	}
	return cmp.Compare(a.ID, id)
}
