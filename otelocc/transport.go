package otelocc

import (
	"errors"
	"net/http"
	"sync/atomic"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"

	"github.com/stagebar/stagebar/internal/wire/call"
)

// Transport is an [http.RoundTripper] that times each request and counts it
// while it is in flight.
//
// A call ends once, at the first of: the end of the body, a read error, Close,
// and the end of the request's context. Three kinds of response end it at their
// headers: one with no body, one that switches protocols, and an event stream that
// a GET opens, which only listens. On a WebSocket, each response of OpenAI's
// Responses API is then a call of its own.
//
// The bytes of the request and the reply are read as they pass, and are never
// held back or changed. Times are taken when the caller reads, so a slow reader
// lengthens a stream.
//
// A model's request is compared with earlier ones that went through the same
// Transport, so use one for as long as a conversation lasts.
type Transport struct {
	config
	base     http.RoundTripper
	otelhttp http.RoundTripper
	calls    call.Client
	// hasHooks says that base tells when a request has left its queue.
	hasHooks atomic.Bool
	// hasGateway says that a model has replied at a path that we do not know.
	hasGateway atomic.Bool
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
	t.calls.Providers, t.calls.OmitGenAI, t.calls.OmitPrompts = t.providers, t.omitGenAI, t.omitPrompts
	_, standard := base.(*http.Transport)
	t.hasHooks.Store(standard)
	t.otelhttp = otelhttp.NewTransport(innerTransport{},
		otelhttp.WithTracerProvider(t.providers.Traces),
		otelhttp.WithMeterProvider(t.providers.Metrics),
		otelhttp.WithPropagators(t.propagators))
	return t
}

// RoundTrip sends req through the base transport, and returns its response or
// error as they are.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil || !t.accepts(req) {
		return t.base.RoundTrip(req)
	}
	x := t.newExchange(req)
	ctx, err := x.waitForSlot()
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must, and err says more.
		}
		x.end(err)
		return nil, err
	}

	returned := false
	defer func() {
		if !returned { // The base panicked.
			x.end(errNoResponse)
		}
	}()
	// otelhttp returns the redacted outcome. The real one is in x.
	_, _ = t.otelhttp.RoundTrip(x.redactedRequest(ctx)) //nolint:bodyclose // The redacted response has no body.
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

func (t *Transport) accepts(req *http.Request) bool {
	for _, filter := range t.filters {
		if !filter(req) {
			return false
		}
	}
	return true
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to the base.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

var errNoResponse = errors.New("the base transport gave no response")
