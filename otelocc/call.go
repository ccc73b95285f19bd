package otelocc

import (
	"context"
	"strings"
	"sync"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/names"
)

// Call is a tool call in progress. Its methods are safe for concurrent use.
type Call struct {
	ctx    context.Context
	span   trace.Span
	meters *instrument.Meters
	start  time.Time
	claim  *claim
	flew   bool
	ended  sync.Once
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
	c := &Call{meters: cfg.providers.Meters(), start: clock.Now()}
	c.ctx, c.span = cfg.providers.Start(ctx, scopeName, strings.TrimSpace(names.SpanTool+" "+name),
		trace.WithTimestamp(c.start), trace.WithAttributes(
			names.StageKey.String(names.Tool.String()),
			semconv.GenAIOperationNameExecuteTool,
			semconv.GenAIToolName(name)))

	var queue time.Duration
	if cfg.limiter != nil {
		var err error
		if c.ctx, c.claim, err = cfg.limiter.acquire(c.ctx, false); err != nil {
			c.SetError(err)
			return c.ctx, c
		}
		queue = clock.Now().Sub(c.start)
	}
	c.flew = true
	c.span.SetAttributes(phaseLength(names.Queue, queue), names.InFlightKey.Int64(c.meters.Tool.Enter(c.ctx)))
	return c.ctx, c
}

// SetError marks the call as failed. It records the kind of err and never its
// text. A nil err does nothing.
func (c *Call) SetError(err error) {
	if err != nil {
		errtype.Mark(c.span, errtype.Of(err))
	}
}

// End ends the call and frees its slot. Only the first End has any effect.
func (c *Call) End() {
	c.ended.Do(func() {
		end := clock.Now()
		if c.flew {
			c.meters.Tool.Leave(c.ctx)
		} else {
			c.span.SetAttributes(phaseLength(names.Queue, end.Sub(c.start)))
		}
		c.claim.release()
		c.meters.RecordStage(c.ctx, names.Tool, end.Sub(c.start))
		c.span.End(trace.WithTimestamp(end))
	})
}
