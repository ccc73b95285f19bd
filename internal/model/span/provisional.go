package span

import "slices"

// WithoutProvisional removes the processes and the terminal's stretches that were written
// in case of a kill, where the pass has lived to write its own. It changes spans.
//
// They are unfinished children of the pass's root. Most have a final span with their id. The
// others have none, since the end of the pass showed that the process was something else.
func WithoutProvisional(spans []*Span) []*Span {
	settled := map[uint64]bool{}
	for _, s := range spans {
		switch {
		case s.Has(Unfinished):
		case s.Has(Pass):
			settled[s.ID] = true
		case s.Has(Observation):
			settled[s.Parent] = true // The root of an interrupted pass is unfinished too.
		}
	}
	return slices.DeleteFunc(spans, func(s *Span) bool { return s.Has(Observation) && s.Has(Unfinished) && settled[s.Parent] })
}
