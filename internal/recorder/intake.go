package recorder

import (
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/dialect"
)

const (
	// The records of a batch are one allocation, and this many just fill a size class.
	batchSize = 255
	// From this many waiting spans on, whoever ends a span helps to encode. A
	// burst then costs the agent a few microseconds a span, and little memory.
	helpFrom = 16 * batchSize
	// Only a disk that hangs lets this many pile up.
	maxWaiting = 500_000
	maxOpen    = 100_000

	// An open span is written after firstCopy, and then each time that it has
	// grown by a quarter, within these bounds.
	firstCopy    = time.Second
	slowestCopy  = time.Minute
	hardLimitPad = 10 // the span limit may be passed by this fraction, to let a turn end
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
}

func (b *batch) encode(e Encoder) {
	b.once.Do(func() {
		if b.traces == nil {
			b.traces = new(toTraces(b.spans, clock.Now()))
		}
		b.line, b.records = e.Encode(*b.traces)
		b.spans, b.traces = nil, nil
	})
}

type spanKey struct {
	trace trace.TraceID
	span  trace.SpanID
}

func keyOf(span sdktrace.ReadOnlySpan) spanKey {
	context := span.SpanContext()
	return spanKey{context.TraceID(), context.SpanID()}
}

type openSpan struct {
	span    sdktrace.ReadOnlySpan
	nextDue time.Duration // the age at which it is next written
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
	untracked int64    // open spans beyond maxOpen
	batches   []*batch // the last may still be filling
	filling   *batch
	waiting   int
	dropped   int64
	inRun     int // spans taken for the current run
	rollDue   bool
}

func (in *intake) started(span sdktrace.ReadOnlySpan) {
	key := keyOf(span)
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed && len(in.open) < maxOpen {
		in.open[key] = openSpan{span, firstCopy}
	} else if !in.closed {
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
	betweenTurns := len(in.open) == 0 && (!parent.IsValid() || parent.IsRemote())
	in.rollDue = in.rollDue || betweenTurns && in.inRun >= in.spanLimit
	behind := in.waiting >= helpFrom
	in.mu.Unlock()

	if full != nil {
		signal(in.wake)
		if behind {
			full.encode(in.encoder)
		}
	}
}

// add returns the batch if the span filled it.
func (in *intake) add(span sdktrace.ReadOnlySpan) (full *batch) {
	if !in.admit(1) {
		return nil
	}
	if in.filling == nil || in.rollDue {
		in.filling = in.newBatch()
	}
	b := in.filling
	b.spans = append(b.spans, span)
	in.count(b, 1)
	if b.count < batchSize {
		return nil
	}
	in.filling = nil
	return b
}

func (in *intake) addTraces(traces ptrace.Traces) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if count := traces.SpanCount(); count > 0 && in.admit(count) {
		b := in.newBatch()
		b.traces, in.filling = &traces, nil
		in.count(b, count)
		signal(in.wake)
	}
}

func (in *intake) admit(count int) bool {
	if !in.closed && in.waiting >= maxWaiting {
		in.dropped += int64(count)
	}
	return !in.closed && in.waiting < maxWaiting
}

func (in *intake) newBatch() *batch {
	b := &batch{startsRun: in.rollDue}
	if in.rollDue {
		in.inRun, in.rollDue = 0, false
	}
	in.batches = append(in.batches, b)
	return b
}

func (in *intake) count(b *batch, n int) {
	b.count, in.waiting, in.inRun = b.count+n, in.waiting+n, in.inRun+n
	in.rollDue = in.inRun-in.spanLimit >= in.spanLimit/hardLimitPad && in.inRun >= in.spanLimit
}

// copyOpen queues the open spans that are due to be written, or all of them.
func (in *intake) copyOpen(all bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := time.Now()
	for key, open := range in.open {
		if age := now.Sub(open.span.StartTime()); all || age >= open.nextDue {
			in.open[key] = openSpan{open.span, age + min(max(age/4, firstCopy), slowestCopy)}
			in.add(open.span)
		}
	}
}

// close takes no more spans, after a last copy of those that are open.
func (in *intake) close() {
	in.copyOpen(true)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed, in.open, in.dropped = true, nil, in.dropped+in.untracked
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
