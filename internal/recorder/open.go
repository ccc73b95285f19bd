package recorder

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/names"
)

// A copy of each open span is written from time to time, so that a call which hangs
// is in the trace after a kill, and so that watch can show it.
const (
	// maxOpen is the most open spans that are tracked. Any more are recorded only if they end.
	maxOpen = 100_000
	// firstCopy is the age at which a span is first written. Most end sooner.
	firstCopy = 500 * time.Millisecond
	// A call that is making progress is written again this often.
	busyCopy = 800 * time.Millisecond
	// An idle span is written again when its age has grown by a quarter, within these bounds.
	fastestIdleCopy = time.Second
	slowestIdleCopy = time.Minute
	// Many open spans share these rates, so a program that leaks spans does not
	// fill the disk with copies of them.
	idleCopiesPerSecond = 20
	looksPerSecond      = 2000
)

type spanKey struct {
	trace trace.TraceID
	span  trace.SpanID
}

func keyOf(span sdktrace.ReadOnlySpan) spanKey {
	context := span.SpanContext()
	return spanKey{context.TraceID(), context.SpanID()}
}

// openSpan is a span that has not ended. Its durations are ages of the span.
type openSpan struct {
	span     sdktrace.ReadOnlySpan
	copied   time.Duration // at its last copy, or 0
	nextLook time.Duration
	progress progress // at its last copy
}

// progress changes when a call enters a new phase, or gets more of its reply.
type progress struct {
	attributes, events int
	lastByte           attribute.Value
}

// progressOf returns nothing for a span without a stage, which is no call.
func progressOf(span sdktrace.ReadOnlySpan) (p progress) {
	attrs, staged := span.Attributes(), false
	for _, attr := range attrs {
		switch attr.Key {
		case names.StageKey:
			staged = true
		case names.LastByteKey:
			p.lastByte = attr.Value
		}
	}
	if !staged {
		return progress{}
	}
	p.attributes, p.events = len(attrs), len(span.Events())
	return p
}

// due reports whether a copy of the span is to be written now, and if so notes that it was.
// open is the number of open spans, which share the rates above.
func (o *openSpan) due(now time.Time, open int) bool {
	age := now.Sub(o.span.StartTime())
	if age < max(o.nextLook, firstCopy) {
		return false
	}
	share := time.Duration(open) * time.Second
	o.nextLook = age + max(busyCopy, share/looksPerSecond)
	idleGap := max(min(o.copied/4, slowestIdleCopy), fastestIdleCopy, share/idleCopiesPerSecond)
	progress := progressOf(o.span)
	if o.copied > 0 && progress == o.progress && age-o.copied < idleGap {
		return false
	}
	o.copied, o.progress = age, progress
	return true
}
