package dialect

import (
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// flatDetail is a Detail while it is filled in, with all its parts in one place.
type flatDetail struct {
	Phases span.Phases
	span.Labels
	span.Size
	work.Usage
	span.Counts
	Prompt *span.Prompt
}

// detailSharer makes the Details of many spans. To save memory, each shares the parts
// that equal those of its stage's previous span.
type detailSharer struct {
	last   [work.Idle + 1]*span.Detail // by stage
	labels map[span.Labels]*span.Labels
}

// detail returns the Detail of a span in the given stage, or nil if it holds nothing.
func (s *detailSharer) detail(stage work.Stage, flat *flatDetail) *span.Detail {
	if *flat == (flatDetail{}) {
		return nil
	}
	labels := s.labels[flat.Labels]
	if labels == nil {
		if s.labels == nil {
			s.labels = map[span.Labels]*span.Labels{}
		}
		labels = new(flat.Labels)
		s.labels[flat.Labels] = labels
	}
	last := s.last[stage]
	if last == nil {
		last = new(span.Span).Facts()
	}
	s.last[stage] = share(last, span.Detail{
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
