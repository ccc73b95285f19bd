package exporters

import (
	"context"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// Setup is for an agent without OpenTelemetry. It starts a run as [New] does, and
// sets the global tracer provider, meter provider and propagator: W3C's, or those
// that OTEL_PROPAGATORS names. Call shutdown before the program exits; it behaves
// as [Exporter.Shutdown] does.
//
// Traces and metrics are forwarded as the OTEL_* variables say, and only if they
// name an endpoint. The sampler decides what is forwarded: the local run has
// every span. With OTEL_SDK_DISABLED=true, Setup does nothing at all.
func Setup(ctx context.Context, dir string, opts ...Option) (shutdown func(context.Context) error, err error) {
	config, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	if otlpenv.Disabled() {
		return func(context.Context) error { return nil }, nil
	}
	targets, err := otlpenv.ReadTargets("")
	if err != nil {
		return nil, err
	}
	pipeline, err := recorder.NewPipeline(ctx, dir, config, targets)
	if err != nil {
		return nil, err
	}
	otel.SetTracerProvider(pipeline.Traces)
	otel.SetMeterProvider(pipeline.Metrics)
	otel.SetTextMapPropagator(otlpenv.Propagator())
	return pipeline.Shutdown, nil
}
