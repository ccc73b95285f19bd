package instrument

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Providers are the user's overrides. Nil stands for the global provider.
type Providers struct {
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
}

// Tracer returns the tracer for an instrumentation scope.
func (p Providers) Tracer(scope string) trace.Tracer {
	if p.Traces == nil {
		return otel.Tracer(scope)
	}
	return p.Traces.Tracer(scope)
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
