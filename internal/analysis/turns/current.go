package turns

import (
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Current returns the turn that a live view shows, and how many are under way. That turn is
// the last to begin of those under way, or else of all. It is None if there is no turn.
//
//	turn 0  |----------------->
//	turn 1      |------------->    the current one, of 2 under way
//	turn 2          |-----|
//	                          now
//
// Open spans must have been extended to now. Once a run is over, now is the end of its last
// turn, which would seem to go on. So anyOpen says whether any span is open at all.
func (p Partition) Current(now int64, anyOpen bool) (current, underWay int) {
	current = len(p.Turns) - 1
	for i, turn := range p.Turns {
		if anyOpen && turn.End >= now {
			current, underWay = i, underWay+1
		}
	}
	return current, underWay
}

// Latest narrows a live run's spans to those that its current turn may hold, which spares
// a busy service the analysis of thousands of turns that are over. It takes spans over.
//
// Those from the index newest on show which traces to keep. But under stagebar run a turn can
// have any number of traces. Then all are kept, and since is when the latest pass began.
func Latest(spans []*span.Span, newest int) (kept []*span.Span, since int64) {
	for _, s := range spans {
		if s.Has(span.Pass) {
			since = max(since, s.Start)
		}
	}
	if since > 0 {
		return spans, since
	}
	traces := map[span.TraceID]bool{}
	for _, s := range spans[newest:] {
		traces[s.Trace] = true
	}
	return slices.DeleteFunc(spans, func(s *span.Span) bool {
		bare := s.Parent == 0 && s.Stage != work.NoStage // All of these are one turn.
		return !traces[s.Trace] && !bare
	}), 0
}
