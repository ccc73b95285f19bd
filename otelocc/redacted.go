package otelocc

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
)

// otelhttp records whole URLs and the text of errors, which can hold keys. So it is given a redacted
// request and a redacted outcome. The real ones travel in the exchange, which is in the context:
//
//	Transport --(redacted)--> otelhttp --(redacted)--> innerTransport --(real)--> base

type exchangeKey struct{}

// redactedRequest returns the request with only its method, its host, and the words of its path.
func (x *exchange) redactedRequest(ctx context.Context) *http.Request {
	u := x.request.URL
	x.cleanURL = url.URL{Scheme: u.Scheme, Host: u.Host, Path: redact.Path(u.Path)}
	req := http.Request{Method: x.request.Method, URL: &x.cleanURL, Proto: x.request.Proto, Header: noHeader}
	return req.WithContext(context.WithValue(ctx, exchangeKey{}, x))
}

// noHeader is never written to: otelhttp clones the request first.
var noHeader = http.Header{}

// innerTransport is otelhttp's base. It sends the real request, with the headers that otelhttp has added.
type innerTransport struct{}

func (innerTransport) RoundTrip(redacted *http.Request) (*http.Response, error) {
	ctx := redacted.Context()
	x := ctx.Value(exchangeKey{}).(*exchange)
	x.child = trace.SpanFromContext(ctx)
	if x.call.Observed() {
		ctx = httptrace.WithClientTrace(ctx, x.hooks())
	}
	req := x.request.WithContext(ctx)
	if propagated := redacted.Header; len(propagated) > 0 {
		req.Header = make(http.Header, len(x.request.Header)+len(propagated))
		maps.Copy(req.Header, x.request.Header)
		maps.Copy(req.Header, propagated)
	}
	x.tapRequest(req)

	x.sending()
	x.response, x.err = x.transport.base.RoundTrip(req) //nolint:bodyclose // The caller gets it.
	if x.err != nil || x.response == nil {
		return nil, typeOnly(x.errorType(x.err))
	}
	x.gotHeaders()
	res := x.response
	if res.Request == req {
		res.Request = x.request
	}
	return &http.Response{
		StatusCode: res.StatusCode, Proto: res.Proto, ProtoMajor: res.ProtoMajor, ProtoMinor: res.ProtoMinor,
		Body: http.NoBody,
	}, nil
}

// typeOnly is an error whose text is only its error.type.
type typeOnly string

func (e typeOnly) Error() string     { return string(e) }
func (e typeOnly) ErrorType() string { return string(e) }
