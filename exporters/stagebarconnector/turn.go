package stagebarconnector

import (
	"container/list"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/span"
)

// turn is a trace that is not over, with its place in the queues.
type turn struct {
	turns.Pending
	id      span.TraceID
	service service // of its root or, until that comes, of its earliest span
	start   int64   // of that span

	heard time.Time // when its last span came
	queue *list.List
	place *list.Element
}

func (t *turn) add(from service, spans []span.Span) {
	t.Grow(len(spans))
	for i := range spans {
		s := &spans[i]
		if !t.HasRoot() && (turns.IsRoot(s) || s.Start < t.start) {
			t.service, t.start = from, s.Start
		}
		t.Add(s)
	}
}

// analyze returns the timeline of the turn, or none for a trace with no call or stage
// in it, such as a health check. The trace of stagebar run can hold several turns.
func (t *turn) analyze() (timelines []*timeline.Timeline) {
	whole := timeline.Analyze(t.Spans())
	switch {
	case len(whole.Turns) == 0:
		return nil
	case !whole.Turns[0].Joined:
		return append(timelines, whole)
	}
	for _, spans := range whole.Partition.SpansByTurn() {
		timelines = append(timelines, timeline.Analyze(spans))
	}
	return timelines
}
