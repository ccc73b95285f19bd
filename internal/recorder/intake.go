package recorder

import (
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/instrument/clock"
)

const (
	// batchSize is the most of the SDK's spans on one line of the trace. It is chosen so that
	// their records fill one of the allocator's size classes, with little waste.
	batchSize = 250
	// From this many waiting spans on, whoever ends a span helps to encode. A
	// burst then costs the agent a few microseconds a span, and little memory.
	helpFrom = 16 * batchSize
	// Only a disk that hangs lets this many pile up.
	maxWaiting = 500_000
	// A run may pass its span limit by one part in this many, to let a turn end.
	limitSlack = 10
)

// batch is spans on their way to the store.
type batch struct {
	spans     []sdktrace.ReadOnlySpan
	traces    *ptrace.Traces // instead of spans
	count     int
	startsRun bool

	once    sync.Once
	line    []byte
	records dialect.Batch
	err     error
}

// encode fills in line and records. The worker and a helper may both call it.
func (b *batch) encode(e Encoder) {
	b.once.Do(func() {
		defer recoverInto(&b.err)
		if b.traces == nil {
			b.traces = new(toTraces(b.spans, clock.Now()))
		}
		b.line, b.records = e.Encode(*b.traces)
		b.spans, b.traces = nil, nil
	})
}

// intake is the queue that the agent's goroutines touch. Its lock is never held
// across I/O.
type intake struct {
	encoder   Encoder
	spanLimit int
	wake      chan struct{}

	mu        sync.Mutex
	closed    bool
	open      map[spanKey]openSpan
	untracked int64 // open spans beyond maxOpen
	batches   []*batch
	filling   *batch // the last of batches, while it has room
	waiting   int    // spans that are not in the store yet
	dropped   int64
	inRun     int // spans that ended in the current run; copies do not count
	rollDue   bool
}

func (in *intake) started(span sdktrace.ReadOnlySpan) {
	key := keyOf(span)
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed:
	case len(in.open) < maxOpen:
		in.open[key] = openSpan{span: span}
	default:
		in.untracked++
	}
}

func (in *intake) ended(span sdktrace.ReadOnlySpan) {
	key, parent := keyOf(span), span.Parent()
	in.mu.Lock()
	if _, tracked := in.open[key]; !tracked && in.untracked > 0 {
		in.untracked--
	}
	delete(in.open, key)
	full := in.add(span)
	endsTurn := len(in.open) == 0 && (!parent.IsValid() || parent.IsRemote())
	in.countEnded(1, endsTurn)
	behind := in.waiting >= helpFrom
	in.mu.Unlock()

	if full != nil {
		signal(in.wake)
		if behind {
			full.encode(in.encoder)
		}
	}
}

// add queues a span or a copy. It returns the batch if that filled it.
func (in *intake) add(span sdktrace.ReadOnlySpan) (full *batch) {
	if !in.admit(1) {
		return nil
	}
	if in.filling == nil || in.rollDue {
		in.filling = in.newBatch()
	}
	b := in.filling
	b.spans = append(b.spans, span)
	b.count++
	if b.count < batchSize {
		return nil
	}
	in.filling = nil
	return b
}

func (in *intake) addTraces(traces ptrace.Traces) {
	count := traces.SpanCount()
	in.mu.Lock()
	defer in.mu.Unlock()
	if count == 0 || !in.admit(count) {
		return
	}
	b := in.newBatch()
	b.traces, b.count = &traces, count
	in.filling = nil
	in.countEnded(count, false)
	signal(in.wake)
}

// admit counts spans as waiting or, if there is no room for them, as dropped.
func (in *intake) admit(count int) bool {
	if in.closed {
		return false
	}
	if in.waiting >= maxWaiting {
		in.dropped += int64(count)
		return false
	}
	in.waiting += count
	return true
}

func (in *intake) newBatch() *batch {
	b := &batch{startsRun: in.rollDue}
	if in.rollDue {
		in.inRun, in.rollDue = 0, false
	}
	in.batches = append(in.batches, b)
	return b
}

// countEnded decides whether the next span starts a new run. A full run rolls between turns,
// so that no turn is split. In a turn that does not end, it rolls when the slack is used up.
func (in *intake) countEnded(count int, betweenTurns bool) {
	in.inRun += count
	over := in.inRun - in.spanLimit
	in.rollDue = over >= in.spanLimit/limitSlack || over >= 0 && betweenTurns
}

// copyDue queues a copy of the open spans that are due to be written.
func (in *intake) copyDue() {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := time.Now()
	for key, open := range in.open {
		if open.due(now, len(in.open)) {
			in.add(open.span)
		}
		in.open[key] = open
	}
}

// copyAll queues a copy of every open span.
func (in *intake) copyAll() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, open := range in.open {
		in.add(open.span)
	}
}

// close takes no more spans, after a last copy of those that are open.
func (in *intake) close() {
	in.copyAll()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed, in.open = true, nil
	in.dropped += in.untracked
}

// take returns the waiting batches, and how many spans were dropped since the last time.
func (in *intake) take() (batches []*batch, dropped int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	batches, dropped = in.batches, in.dropped
	in.batches, in.filling, in.dropped = nil, nil, 0
	return batches, dropped
}

func (in *intake) stored(b *batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting -= b.count
}
