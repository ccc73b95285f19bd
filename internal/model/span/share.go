package span

import (
	"github.com/stagebar/stagebar/internal/model/work"
)

// FlatDetail is a Detail while it is filled in, with all its parts in one place.
type FlatDetail struct {
	Phases Phases
	Labels
	Size
	work.Usage
	Counts
	Prompt *Prompt
}

// Sharer makes the Details of many spans. To save memory, each shares the parts
// that equal those of its stage's previous span.
type Sharer struct {
	last   [work.Other]*Detail // by stage
	labels map[Labels]*Labels
}

// Detail returns the Detail of a span in the given stage, or nil if it holds nothing.
func (s *Sharer) Detail(stage work.Stage, flat *FlatDetail) *Detail {
	if *flat == (FlatDetail{}) {
		return nil
	}
	labels := s.labels[flat.Labels]
	if labels == nil {
		if s.labels == nil {
			s.labels = map[Labels]*Labels{}
		}
		labels = new(flat.Labels)
		s.labels[flat.Labels] = labels
	}
	last := s.last[stage]
	if last == nil {
		last = noDetail
	}
	s.last[stage] = share(last, Detail{
		Phases: share(last.Phases, flat.Phases), Labels: labels, Size: share(last.Size, flat.Size),
		Prompt: flat.Prompt, Usage: flat.Usage, Counts: share(last.Counts, flat.Counts),
	})
	return s.last[stage]
}

// share returns last if it holds value already, and otherwise a new copy.
func share[T comparable](last *T, value T) *T {
	if *last == value {
		return last
	}
	return new(value)
}
