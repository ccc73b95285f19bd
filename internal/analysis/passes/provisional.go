package passes

import (
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
)

// WithoutProvisional removes the provisional observations of each pass that went on to
// write its final ones. It changes the slice.
//
// In case it is killed, stagebar run writes what it has seen of processes and the terminal
// so far, as unfinished children of the pass's root. [span.Distinct] would not drop them all:
// a process that proves to be a helper, say, has no final span with the same id.
func WithoutProvisional(spans []*span.Span) []*span.Span {
	settled := map[uint64]bool{}
	for _, s := range spans {
		switch {
		case s.Has(span.Unfinished):
		case s.Has(span.Pass):
			settled[s.ID] = true
		case s.Has(span.Observation):
			settled[s.Parent] = true // The root of an interrupted pass is unfinished too.
		}
	}
	return slices.DeleteFunc(spans, func(s *span.Span) bool {
		return s.Has(span.Observation) && s.Has(span.Unfinished) && settled[s.Parent]
	})
}
