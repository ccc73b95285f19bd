package watch

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// summary is the part of a frame that takes an analysis.
type summary struct {
	// turn is the latest one that is under way, or else the last to begin. There may be none.
	turn     *timeline.Turn
	turnOpen bool
	turnCut  bool // its earlier spans are no longer kept
	others   int  // turns that are under way beside it

	// minute is the timeline of what lies between from and to.
	minute   *timeline.Timeline
	from, to int64
}

// latestSpans is how many of the last spans show which traces may be the current turn.
const latestSpans = 2000

func (r *recent) summarize(now int64) *summary {
	r.forget(now)
	spans := r.spans(now)
	s := &summary{from: min(max(now-int64(window), r.first, r.whole), now), to: now}
	s.minute = timeline.Analyze(passes.WithoutProvisional(cut(spans, s.from)))

	latest, since := turns.Latest(spans, max(len(r.ended)-latestSpans, 0)) // The open ones come last.
	t := timeline.Analyze(passes.WithoutProvisional(cut(latest, max(r.whole, since))))
	if current, underWay := t.Partition.Current(now, len(r.open) > 0); current != tree.None {
		s.turn = new(t.Turns[current])
		s.turnOpen, s.turnCut, s.others = underWay > 0, s.turn.Start <= r.whole, max(underWay-1, 0)
	}
	return s
}

// cut returns the parts of spans that come after from.
func cut(spans []*span.Span, from int64) []*span.Span {
	kept := make([]*span.Span, 0, len(spans))
	for _, s := range spans {
		switch {
		case s.Closes() < from:
		case s.Start >= from:
			kept = append(kept, s)
		default:
			kept = append(kept, cutSpan(s, from))
		}
	}
	return kept
}

func cutSpan(whole *span.Span, from int64) *span.Span {
	s := *whole
	s.Start = from
	if s.Detail == nil {
		return &s
	}
	// The phases count from the start, and a call that is still queued is not in flight.
	detail, phases, gone := *s.Detail, *s.Detail.Phases, from-whole.Start
	for phase, length := range phases {
		if length.Known() {
			phases[phase], gone = maybe.Of(max(length.N()-gone, 0)), max(gone-length.N(), 0)
		}
	}
	detail.Phases, detail.Attempts, s.Detail = &phases, nil, &detail
	return &s
}

// rows returns the minute's stages. The time before its first span and after its last is idle.
func (s *summary) rows() timeline.Rows {
	rows := slices.DeleteFunc(slices.Clone(s.minute.Rows), func(row timeline.Row) bool {
		return row.IsPhase() || row.Name == work.Idle.String()
	})
	return append(rows, timeline.Row{Name: work.Idle.String(), Time: max(s.length()-rows.Wall(), 0)})
}

func (s *summary) length() time.Duration { return time.Duration(s.to - s.from) }

// peaks returns the most calls in flight in each of n equal stretches of the minute.
func (s *summary) peaks(n int) []int {
	peaks, steps := make([]int, n), s.minute.Occupancy
	column := func(at time.Duration) int {
		return min(max(int(float64(s.minute.Start+int64(at)-s.from)/float64(max(s.length(), 1))*float64(n)), 0), n-1)
	}
	for i := 0; i+1 < len(steps); i++ {
		for c := column(steps[i].At); c <= column(steps[i+1].At-1); c++ {
			peaks[c] = max(peaks[c], steps[i].InFlight)
		}
	}
	return peaks
}
