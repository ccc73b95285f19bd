package instrument

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Providers are the user's overrides. Nil stands for the global provider.
type Providers struct {
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
}

// Start starts a span in an instrumentation scope. If the agent has set no global
// provider, the span around it has the one to use.
func (p Providers) Start(
	ctx context.Context, scope, name string, opts ...trace.SpanStartOption,
) (context.Context, trace.Span) {
	if p.Traces != nil {
		return p.Traces.Tracer(scope).Start(ctx, name, opts...)
	}
	inner, span := otel.Tracer(scope).Start(ctx, name, opts...)
	// The default global provider records nothing, which shows in a span that has its parent's id.
	parent := trace.SpanFromContext(ctx)
	if parent.IsRecording() && span.SpanContext().SpanID() == parent.SpanContext().SpanID() {
		return parent.TracerProvider().Tracer(scope).Start(ctx, name, opts...)
	}
	return inner, span
}

// Meters returns the instruments to use now. It looks the global provider up
// each time, so that a transport built before the provider was set shares one
// peak with those built after.
func (p Providers) Meters() *Meters {
	if p.Metrics == nil {
		return metersOf(otel.GetMeterProvider())
	}
	return metersOf(p.Metrics)
}
