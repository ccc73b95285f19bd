package otelocc

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/call"
)

// Call is a tool call in progress. Its methods are safe for concurrent use.
type Call struct {
	ctx         context.Context
	span        trace.Span
	meters      *instrument.Meters
	start       time.Time
	claim       *claim
	wasInFlight bool
	ended       sync.Once

	name      string
	errorType atomic.Pointer[string]
}

// Start begins a tool call, as a span called "execute_tool NAME". The call is in
// flight until [Call.End]. Plain HTTP calls made with the returned context count
// as the tool's time.
//
// With a limiter, Start waits for a slot. If ctx ends first, the call is marked
// as failed, and the returned context is done as well.
func Start(ctx context.Context, name string, opts ...Option) (context.Context, *Call) {
	var cfg config
	for _, opt := range opts {
		opt.applyCall(&cfg)
	}
	c := &Call{name: name, meters: cfg.providers.Meters(), start: clock.Now()}
	c.ctx, c.span = cfg.providers.Start(ctx, call.Scope, strings.TrimSpace(names.SpanTool+" "+name),
		trace.WithTimestamp(c.start), trace.WithAttributes(
			names.StageKey.String(work.Tool.String()),
			semconv.GenAIOperationNameExecuteTool,
			semconv.GenAIToolName(name)))

	if cfg.readOnly {
		c.span.SetAttributes(names.ReadOnlyKey.Bool(true))
	}
	instrument.TimedTools.Note(name, c.span, trace.SpanContextFromContext(ctx))

	var queue time.Duration
	if cfg.limiter != nil {
		var err error
		c.span.SetAttributes(cfg.limiter.describe()...)
		c.ctx, c.claim, err = cfg.limiter.acquire(c.ctx, false)
		if err != nil {
			c.SetError(err)
			return c.ctx, c
		}
		queue = clock.Now().Sub(c.start)
	}
	c.wasInFlight = true
	c.meters.RecordQueue(c.ctx, work.Tool, queue)
	inFlight := c.meters.Tool.Enter(c.ctx)
	c.span.SetAttributes(call.Millis(names.PhaseKey(work.Queue), queue), names.InFlightKey.Int64(inFlight))
	return c.ctx, c
}

// SetError marks the call as failed. It records the kind of err and never its
// text. A nil err does nothing.
func (c *Call) SetError(err error) {
	if err != nil {
		errorType := errtype.Of(err)
		c.errorType.Store(&errorType)
		errtype.Mark(c.span, errorType)
	}
}

// End ends the call and frees its slot. Only the first End has any effect.
func (c *Call) End() {
	c.ended.Do(func() {
		end := clock.Now()
		if c.wasInFlight {
			c.meters.Tool.Leave(c.ctx)
		} else {
			c.meters.RecordQueue(c.ctx, work.Tool, end.Sub(c.start))
			c.span.SetAttributes(call.Millis(names.PhaseKey(work.Queue), end.Sub(c.start)))
		}
		c.claim.release()
		c.meters.RecordStage(c.ctx, work.Tool, end.Sub(c.start))
		c.recordDuration(end.Sub(c.start))
		c.span.End(trace.WithTimestamp(end))
	})
}

func (c *Call) recordDuration(length time.Duration) {
	if !c.meters.ToolDuration.Enabled(c.ctx) {
		return
	}
	attrs := []attribute.KeyValue{semconv.GenAIToolName(c.name)}
	if errorType := c.errorType.Load(); errorType != nil {
		attrs = append(attrs, semconv.ErrorTypeKey.String(*errorType))
	}
	c.meters.ToolDuration.Record(c.ctx, length.Seconds(), metric.WithAttributes(attrs...))
}
