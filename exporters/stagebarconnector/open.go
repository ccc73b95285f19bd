package stagebarconnector

import (
	"container/list"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
)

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

	past    past[fate]
	sequels past[sequel]
}

func newOpenTurns(config *Config, own *telemetry) *openTurns {
	return &openTurns{config: config, telemetry: own, turns: map[span.TraceID]*turn{}}
}

// add takes the spans that one service has sent. It changes the slice.
func (o *openTurns) add(from origin, spans []span.Span, now time.Time) {
	valid := slices.DeleteFunc(spans, func(s span.Span) bool {
		return !dialect.HasTimes(s.Start, s.End) || s.Trace == span.TraceID{}
	})
	if len(valid) < len(spans) {
		o.telemetry.dropped(len(spans)-len(valid), reasonInvalid)
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	heldBefore := o.held
	for len(valid) > 0 {
		together := 1 // A turn's spans mostly come one after another.
		for together < len(valid) && valid[together].Trace == valid[0].Trace {
			together++
		}
		o.addToTurn(from, valid[:together], now)
		valid = valid[together:]
	}
	o.telemetry.held(o.held - heldBefore)
}

func (o *openTurns) addToTurn(from origin, spans []span.Span, now time.Time) {
	id := spans[0].Trace
	next := o.sequels.get(id)
	isSession := next.session != span.TraceID{}
	if isSession {
		id = next.session
	}
	t := o.turns[id]
	if t == nil {
		switch fate := o.past.get(id); {
		case fate == dropped && !isSession:
			o.telemetry.dropped(len(spans), reasonLimit)
			return
		case fate == counted && next == (sequel{}):
			o.telemetry.late(len(spans))
			return
		}
		t = &turn{id: id, start: math.MaxInt64, isSession: isSession}
		o.turns[id] = t
	}
	for i := range spans {
		// A span that was open all along must not bring the time that has been counted again.
		if s := &spans[i]; s.Start < next.countedUntil && !s.Kind.IsRequest() {
			s.Start = min(next.countedUntil, s.Closes())
		}
	}
	t.add(from, spans)
	t.heard = now
	if t.HasRoot() || t.isSession {
		o.enqueue(t, &o.closing)
	} else {
		o.enqueue(t, &o.waiting)
	}
	o.held += len(spans)
	for o.held > o.config.MaxSpans {
		o.makeRoom(t)
	}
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
	if growing.Len() <= o.config.MaxSpans/2 {
		oldest := o.waiting.Front()
		if oldest == nil {
			oldest = o.closing.Front()
		}
		victim = oldest.Value.(*turn)
	}
	o.remove(victim, dropped)
	o.telemetry.dropped(victim.Len(), reasonLimit)
}

func (o *openTurns) remove(t *turn, how fate) {
	t.queue.Remove(t.place)
	delete(o.turns, t.id)
	o.held -= t.Len()
	if !t.isSession {
		o.past.put(t.id, how)
	}
}

// noteJoined has the later spans of a trace go to its session.
func (o *openTurns) noteJoined(t *turn, session span.TraceID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !t.isSilent {
		o.sequels.put(t.id, sequel{session: session})
	}
}

// take removes and returns what is held of a session, or nil.
func (o *openTurns) take(session span.TraceID) *turn {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.turns[session]
	if t != nil {
		o.remove(t, counted)
		o.telemetry.held(-t.Len())
	}
	return t
}

// hold keeps the turn of a session that may go on.
func (o *openTurns) hold(rest *turn, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held += rest.Len()
	o.telemetry.held(rest.Len())
	if newer := o.turns[rest.id]; newer != nil {
		for _, s := range rest.Spans() {
			newer.Add(s)
		}
		return
	}
	o.turns[rest.id], rest.heard = rest, now
	o.enqueue(rest, &o.waiting)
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
func (o *openTurns) closeAll() []*turn {
	all := o.closeWhile(func(*turn) bool { return true })
	for _, t := range all {
		t.isSilent = true
	}
	return all
}

func (o *openTurns) closeWhile(isDue func(*turn) bool) (closed []*turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	heldBefore := o.held
	for _, queue := range []*list.List{&o.closing, &o.waiting} {
		for queue.Len() > 0 && isDue(queue.Front().Value.(*turn)) {
			t := queue.Front().Value.(*turn)
			if queue == &o.closing && !t.isSession && t.GoesOn() {
				o.enqueue(t, &o.waiting)
				continue
			}
			o.remove(t, counted)
			if t.isSilent = queue == &o.waiting; t.isSilent && !t.isSession {
				o.sequels.put(t.id, sequel{countedUntil: t.lastEnd()})
			}
			closed = append(closed, t)
		}
	}
	o.telemetry.held(o.held - heldBefore)
	return closed
}
