package exporters

import (
	"context"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/recorder"
)

// Exporter writes a run folder. Register it as a span processor.
//
// It is a span exporter too, for set-ups that take nothing else. Behind a batcher
// it cannot see open, unsampled or dropped spans, and the report says so.
type Exporter struct{ recorder *recorder.Recorder }

var (
	_ sdktrace.SpanProcessor = (*Exporter)(nil)
	_ sdktrace.SpanExporter  = (*Exporter)(nil)
)

// New starts a run in the folder dir. It sets no global and opens no connection.
//
// A run that was there moves to earlier/. If another process is writing the
// folder, or someone else's file is in the way, this run gets a subfolder, and
// the OpenTelemetry error handler is told.
func New(dir string, opts ...Option) (*Exporter, error) {
	config, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	r, err := recorder.New(dir, config)
	if err != nil {
		return nil, err
	}
	return &Exporter{r}, nil
}

// OnStart notes an open span, so that it is recorded even if it never ends.
func (e *Exporter) OnStart(ctx context.Context, span sdktrace.ReadWriteSpan) {
	e.recorder.OnStart(ctx, span)
}

// OnEnd queues a span. It is in trace.jsonl well within a second.
func (e *Exporter) OnEnd(span sdktrace.ReadOnlySpan) { e.recorder.OnEnd(span) }

// ExportSpans queues spans from a batcher.
func (e *Exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	return e.recorder.ExportSpans(ctx, spans)
}

// ForceFlush writes the whole run folder as it stands, with open spans as
// unfinished. It then waits for the collector as Shutdown does. It analyses the
// whole run each time, and is not needed to keep trace.jsonl up to date.
func (e *Exporter) ForceFlush(ctx context.Context) error { return e.recorder.ForceFlush(ctx) }

// Shutdown writes the run folder, even if ctx is done. It then waits for the
// collector until ctx ends, and at most 3 seconds. Its error counts the spans
// that were lost. Later calls do nothing, and return nil.
//
// Call it directly: a provider's Shutdown may skip it when its context is done.
func (e *Exporter) Shutdown(ctx context.Context) error { return e.recorder.Shutdown(ctx) }
