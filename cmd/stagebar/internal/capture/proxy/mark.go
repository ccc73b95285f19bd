package proxy

import (
	"context"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Mark is a span processor that marks calls as seen by the proxy. The agent may send
// its own span of the same call, and the two must then count as one.
type Mark struct{}

// OnStart marks the span if it is a call.
func (Mark) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if IsCall(span) {
		span.SetAttributes(names.ProxiedKey.Bool(true))
	}
}

// OnEnd does nothing.
func (Mark) OnEnd(sdktrace.ReadOnlySpan) {}

// Shutdown does nothing.
func (Mark) Shutdown(context.Context) error { return nil }

// ForceFlush does nothing.
func (Mark) ForceFlush(context.Context) error { return nil }

// IsCall reports whether one of our own spans is that of a request.
func IsCall(span sdktrace.ReadOnlySpan) bool {
	stage, _, _ := strings.Cut(span.Name(), " ")
	return stage == work.Wire.String()
}
