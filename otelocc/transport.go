package otelocc

import (
	"errors"
	"net/http"
	"sync/atomic"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/clock"
)

// Transport is an [http.RoundTripper] that times each request and counts it
// while it is in flight.
//
// A call ends once, at the first of: the end of the body, a read error, Close,
// and the end of the request's context. A response with no body, or one that
// switches protocols, ends at its headers.
//
// The bytes of the request and the reply are read as they pass, and are never
// held back or changed. Times are taken when the caller reads, so a slow reader
// lengthens a stream.
type Transport struct {
	config
	base     http.RoundTripper
	otelhttp http.RoundTripper
	// hasHooks says that base tells when a request has left its queue.
	hasHooks atomic.Bool
	models   modelCache
}

// NewTransport wraps base, which is [http.DefaultTransport] if nil. Each request
// becomes a "wire" span with otelhttp's span as its child, so base needs no
// otelhttp of its own.
func NewTransport(base http.RoundTripper, opts ...TransportOption) *Transport {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &Transport{base: base}
	for _, opt := range opts {
		opt.applyTransport(&t.config)
	}
	_, standard := base.(*http.Transport)
	t.hasHooks.Store(standard)
	t.otelhttp = otelhttp.NewTransport(beneath{},
		otelhttp.WithTracerProvider(t.providers.Traces),
		otelhttp.WithMeterProvider(t.providers.Metrics),
		otelhttp.WithPropagators(t.propagators))
	return t
}

// RoundTrip sends req through the base transport, and returns its response or
// error as they are.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.base.RoundTrip(req)
	}
	x := t.newExchange(req)
	ctx, claim, err := t.limiter.acquire(x.ctx, true)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must, and err says more.
		}
		x.end(err)
		return nil, err
	}
	x.claim = claim

	returned := false
	defer func() {
		if !returned { // The base panicked.
			x.end(errNoResponse)
		}
	}()
	// What otelhttp returns is the stand-in from beneath; x has the real outcome.
	_, _ = t.otelhttp.RoundTrip(x.standIn(ctx)) //nolint:bodyclose // The stand-in has no body.
	returned = true

	switch {
	case x.err != nil:
		x.end(x.err)
	case x.response == nil:
		x.end(errNoResponse)
	default:
		x.watchBody()
	}
	return x.response, x.err
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to the base.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

var errNoResponse = errors.New("the base transport gave no response")

func (t *Transport) newExchange(req *http.Request) *exchange {
	x := &exchange{transport: t, request: req, meters: t.providers.Meters(), start: clock.Now()}
	x.phaseStart = x.start
	x.ctx, x.span = t.providers.Start(req.Context(), scopeName, spanName(req.Context()),
		trace.WithTimestamp(x.start), trace.WithAttributes(x.describeRequest()...))
	x.observed = x.span.IsRecording() || x.meters.Enabled(x.ctx)
	return x
}
