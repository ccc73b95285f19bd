package otelocc

import (
	"context"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/names"
)

const scopeName = names.Module + "/otelocc"

type config struct {
	providers   instrument.Providers
	propagators propagation.TextMapPropagator
	limiter     *Limiter
	omitGenAI   bool
}

// TransportOption configures [NewTransport].
type TransportOption interface{ applyTransport(*config) }

// Option configures both [NewTransport] and [Start].
type Option interface {
	TransportOption
	applyCall(*config)
}

type transportOption func(*config)

func (o transportOption) applyTransport(c *config) { o(c) }

type option func(*config)

func (o option) applyTransport(c *config) { o(c) }
func (o option) applyCall(c *config)      { o(c) }

// WithTracerProvider records spans with provider. The default, and nil, is the
// global one or, if none is set, that of the span in the context.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return option(func(c *config) { c.providers.Traces = provider })
}

// WithMeterProvider records metrics with provider. The default, and nil, is the global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return option(func(c *config) { c.providers.Metrics = provider })
}

// WithLimiter makes each call wait for one of limiter's slots. Nil sets no limit.
func WithLimiter(limiter *Limiter) Option {
	return option(func(c *config) { c.limiter = limiter })
}

// WithPropagators writes the trace context into requests with propagators. The
// default, and nil, is the global one.
func WithPropagators(propagators propagation.TextMapPropagator) TransportOption {
	return transportOption(func(c *config) { c.propagators = propagators })
}

// WithoutGenAI leaves out the gen_ai.* attributes and metrics, for an agent that
// records them already. The phases, the first token among them, stay.
func WithoutGenAI() TransportOption {
	return transportOption(func(c *config) { c.omitGenAI = true })
}

type nameKey struct{}

// ContextWithName names the HTTP calls made with the returned context: their
// spans are called "wire NAME".
func ContextWithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, names.Wire.String()+" "+name)
}

func spanName(ctx context.Context) string {
	if name, _ := ctx.Value(nameKey{}).(string); len(name) > len("wire ") {
		return name
	}
	return names.Wire.String()
}
