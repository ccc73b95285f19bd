package stagebarconnector

import (
	"container/list"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/span"
)

// turn is a trace that is not over, or the rest of a session, with its place in the queues.
type turn struct {
	turns.Pending
	id        span.TraceID
	service   service      // of its root or, until that comes, of its earliest span
	sender    span.TraceID // of the same span
	start     int64        // of that span
	isSession bool
	isSilent  bool // it was closed for want of news, and not because it had ended

	heard time.Time // when its last span came
	queue *list.List
	place *list.Element
}

// origin is where some spans came from.
type origin struct {
	service service
	sender  span.TraceID
}

func (t *turn) add(from origin, spans []span.Span) {
	t.Grow(len(spans))
	for i := range spans {
		s := &spans[i]
		if !t.HasRoot() && (turns.IsRoot(s) || s.Start < t.start) {
			t.service, t.sender, t.start = from.service, from.sender, s.Start
		}
		t.Add(s)
	}
}

// lastEnd returns when the last of its spans ended.
func (t *turn) lastEnd() (end int64) {
	for _, s := range t.Spans() {
		end = max(end, s.Closes())
	}
	return end
}

// turnsOf returns the timeline of each turn in a trace. There is none in one with no call or
// stage, such as a health check. The trace of stagebar run can hold several.
func turnsOf(whole *timeline.Timeline) (timelines []*timeline.Timeline) {
	switch {
	case len(whole.Turns) == 0:
		return nil
	case len(whole.Turns) == 1 && !whole.Turns[0].Joined:
		return append(timelines, whole)
	}
	for _, spans := range whole.Partition.SpansByTurn() {
		timelines = append(timelines, timeline.Analyze(spans))
	}
	return timelines
}
