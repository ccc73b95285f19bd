package otelocc

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
)

type config struct {
	providers   instrument.Providers
	propagators propagation.TextMapPropagator
	limiter     *Limiter
	filters     []func(*http.Request) bool
	omitGenAI   bool
	omitPrompts bool
	readOnly    bool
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

// WithReadOnly says that a tool call changes nothing which another tool reads. The
// report advises running only such calls together. Without it, a tool is taken to
// read only if its name says so, as "search" and "get_issue" do. It has no effect
// on a transport.
func WithReadOnly() Option {
	return option(func(c *config) { c.readOnly = true })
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

// WithoutPrompts turns off the weighing of a model's requests: what fills each
// prompt, what broke its cache, and whether a tool needed an earlier result.
// Nothing is then hashed but the few items that pair a tool with its result.
func WithoutPrompts() TransportOption {
	return transportOption(func(c *config) { c.omitPrompts = true })
}

// WithFilter records only the requests for which filter returns true. The others
// go straight to the base transport, and take no slot of a limiter. With several
// filters, all must return true. They run for each request, so keep them quick.
func WithFilter(filter func(*http.Request) bool) TransportOption {
	return transportOption(func(c *config) {
		if filter != nil {
			c.filters = append(c.filters, filter)
		}
	})
}

type nameKey struct{}

// ContextWithName names the HTTP calls made with the returned context: their
// spans are called "wire NAME".
func ContextWithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, name)
}

func nameIn(ctx context.Context) string {
	name, _ := ctx.Value(nameKey{}).(string)
	return name
}
