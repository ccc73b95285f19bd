package stagebarconnector

import (
	"container/list"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
)

// turn is the spans of one trace, as far as they have arrived.
type turn struct {
	id      span.TraceID
	spans   []span.Span
	service service // of its root or, until that comes, of its earliest span
	start   int64
	rootEnd int64 // 0 until the root comes

	heard time.Time // when its last span came
	queue *list.List
	place *list.Element
}

func (t *turn) hasRoot() bool { return t.rootEnd != 0 }

func (t *turn) add(from service, spans []span.Span) {
	for i := range spans {
		s := &spans[i]
		isRoot := s.Parent == 0 && !s.Has(span.Unfinished)
		if !t.hasRoot() && (isRoot || s.Start < t.start) {
			t.service, t.start = from, s.Start
		}
		if isRoot {
			t.rootEnd = max(t.rootEnd, s.Closes())
		}
	}
	// Append would double the room, and most turns are short.
	if needed := len(t.spans) + len(spans); needed > cap(t.spans) {
		t.spans = append(make([]span.Span, 0, max(needed, len(t.spans)*5/4)), t.spans...)
	}
	t.spans = append(t.spans, spans...)
}

// goesOn reports whether the turn has outlived its root and is still at work: a span
// has ended since, whose parent has not. Codex's root only hands the prompt over.
func (t *turn) goesOn() bool {
	var awaited map[uint64]bool
	for i := range t.spans {
		if s := &t.spans[i]; s.End > t.rootEnd && s.Parent != 0 {
			if awaited == nil {
				awaited = map[uint64]bool{}
			}
			awaited[s.Parent] = true
		}
	}
	for i := range t.spans {
		delete(awaited, t.spans[i].ID)
	}
	return len(awaited) > 0
}

// analyze returns the timeline of the turn, or none for a trace with no call or stage
// in it, such as a health check. The trace of stagebar run can hold several turns.
func (t *turn) analyze() (turns []*timeline.Timeline) {
	whole := timeline.Analyze(span.Records{t.spans}.Spans())
	switch {
	case len(whole.Turns) == 0:
		return nil
	case !whole.Turns[0].Joined:
		return append(turns, whole)
	}
	for _, spans := range whole.SpansByTurn() {
		turns = append(turns, timeline.Analyze(spans))
	}
	return turns
}
