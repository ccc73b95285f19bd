package stagebarconnector

import (
	"container/list"
	"math"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/span"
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

func (t *turn) add(from service, s *span.Span) {
	isRoot := s.Parent == 0 && !s.Has(span.Unfinished)
	if !t.hasRoot() && (isRoot || s.Start < t.start) {
		t.service, t.start = from, s.Start
	}
	if isRoot {
		t.rootEnd = max(t.rootEnd, s.Closes())
	}
	t.spans = append(t.spans, *s)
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

// openTurns holds the turns that are not over. It is safe for concurrent use.
type openTurns struct {
	config    *Config
	telemetry *telemetry

	mu    sync.Mutex
	turns map[span.TraceID]*turn
	held  int // spans
	// Each turn is in one queue, in which the one that was heard from last is last.
	closing list.List // have their root
	waiting list.List
	past    pastTurns
}

func newOpenTurns(config *Config, own *telemetry) *openTurns {
	return &openTurns{config: config, telemetry: own, turns: map[span.TraceID]*turn{}}
}

// add takes the spans that one service has sent.
func (o *openTurns) add(from service, spans []span.Span, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	heldBefore := o.held
	var t *turn
	for i := range spans {
		s := &spans[i]
		if !dialect.HasTimes(s.Start, s.End) || s.Trace == (span.TraceID{}) {
			o.telemetry.dropped(1, reasonInvalid)
			continue
		}
		if t == nil || t.id != s.Trace { // A turn's spans mostly come together.
			t = o.find(s.Trace)
		}
		if t == nil {
			continue
		}
		t.add(from, s)
		o.held++
		t.heard = now
		if t.hasRoot() {
			o.enqueue(t, &o.closing)
		} else {
			o.enqueue(t, &o.waiting)
		}
		if o.held > o.config.MaxSpans {
			o.makeRoom(t)
			t = nil
		}
	}
	o.telemetry.held(o.held - heldBefore)
}

// find returns the open turn of a trace, which may be new. For a span of a turn
// that is over, it counts the loss and returns nil.
func (o *openTurns) find(id span.TraceID) *turn {
	if t, ok := o.turns[id]; ok {
		return t
	}
	switch o.past.get(id) {
	case counted:
		o.telemetry.late()
	case dropped:
		o.telemetry.dropped(1, reasonLimit)
	default:
		o.turns[id] = &turn{id: id, start: math.MaxInt64}
	}
	return o.turns[id]
}

func (o *openTurns) enqueue(t *turn, queue *list.List) {
	if t.queue == queue {
		queue.MoveToBack(t.place)
		return
	}
	if t.queue != nil {
		t.queue.Remove(t.place)
	}
	t.queue, t.place = queue, queue.PushBack(t)
}

// makeRoom drops one whole turn, since a part of one would give wrong figures. A
// trace that never ends would push out all the others, so one that has taken
// half of the room goes first.
func (o *openTurns) makeRoom(growing *turn) {
	victim := growing
	if len(growing.spans) <= o.config.MaxSpans/2 {
		oldest := o.waiting.Front()
		if oldest == nil {
			oldest = o.closing.Front()
		}
		victim = oldest.Value.(*turn)
	}
	o.remove(victim, dropped)
	o.telemetry.dropped(len(victim.spans), reasonLimit)
}

func (o *openTurns) remove(t *turn, how fate) {
	t.queue.Remove(t.place)
	delete(o.turns, t.id)
	o.held -= len(t.spans)
	o.past.put(t.id, how)
}

// closeDue removes and returns the turns that are over.
func (o *openTurns) closeDue(now time.Time) []*turn {
	return o.closeWhile(func(t *turn) bool {
		if t.queue == &o.closing {
			return now.Sub(t.heard) >= o.config.WaitAfterRoot
		}
		return now.Sub(t.heard) >= o.config.MaxSilence
	})
}

// closeAll removes and returns every turn.
func (o *openTurns) closeAll() []*turn { return o.closeWhile(func(*turn) bool { return true }) }

func (o *openTurns) closeWhile(isDue func(*turn) bool) (closed []*turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	heldBefore := o.held
	for _, queue := range []*list.List{&o.closing, &o.waiting} {
		for queue.Len() > 0 && isDue(queue.Front().Value.(*turn)) {
			t := queue.Front().Value.(*turn)
			if queue == &o.closing && t.goesOn() {
				o.enqueue(t, &o.waiting)
				continue
			}
			o.remove(t, counted)
			closed = append(closed, t)
		}
	}
	o.telemetry.held(o.held - heldBefore)
	return closed
}
