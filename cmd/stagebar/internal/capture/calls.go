package capture

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// calls is a span processor that follows the calls through the proxies.
type calls struct {
	open     atomic.Int64
	sawModel atomic.Bool

	mu   sync.Mutex
	last sdktrace.ReadOnlySpan // the pass's model call that began last, side calls aside
}

func (c *calls) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if proxy.IsCall(span) {
		c.open.Add(1)
	}
}

func (c *calls) OnEnd(span sdktrace.ReadOnlySpan) {
	if !proxy.IsCall(span) {
		return
	}
	defer c.open.Add(-1)
	attrs := span.Attributes()
	if !slices.Contains(attrs, names.KindKey.String(work.ModelCall.String())) {
		return
	}
	c.sawModel.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	isAside := slices.Contains(attrs, names.PurposeKey.String(names.PurposeAside))
	if !isAside && (c.last == nil || span.StartTime().After(c.last.StartTime())) {
		c.last = span
	}
}

func (*calls) Shutdown(context.Context) error   { return nil }
func (*calls) ForceFlush(context.Context) error { return nil }

// addUnanswered records the tools that a pass's last reply asked for. No request brings their results,
// as when Cline ends on submit_and_exit, so nothing tells how long they took and they get no time.
// If the agent was stopped, stoppedAt says when, and they count as running until then.
func (c *calls) addUnanswered(tracer trace.Tracer, stoppedAt time.Time) {
	c.mu.Lock()
	last := c.last
	c.last = nil
	c.mu.Unlock()
	if last == nil {
		return
	}
	attrs := attribute.NewSet(slices.Clone(last.Attributes())...) // It sorts them, and the recorder has them too.
	asked, _ := attrs.Value(names.ToolsAskedKey)
	ctx, at := trace.ContextWithSpanContext(context.Background(), last.Parent()), trace.WithTimestamp(last.EndTime())
	for _, name := range asked.AsStringSlice() {
		_, tool := tracer.Start(ctx, names.SpanTool+" "+name, at, trace.WithAttributes(
			names.StageKey.String(work.Tool.String()), names.KindKey.String(work.ToolCall.String()),
			names.InferredKey.Bool(true), names.AskedByKey.String(last.SpanContext().SpanID().String()),
			semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name)))
		if stoppedAt.After(last.EndTime()) {
			tool.SetAttributes(names.UnfinishedKey.Bool(true))
			tool.End(trace.WithTimestamp(stoppedAt))
		} else {
			tool.End(at)
		}
	}
}
