package otelocc

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/modelapi"
	"github.com/stagebar/stagebar/internal/names"
)

// exchange is one request and its reply.
type exchange struct {
	// These are set before the response is handed to the caller.
	transport   *Transport
	request     *http.Request
	response    *http.Response
	err         error
	ctx         context.Context
	span, child trace.Span
	meters      *instrument.Meters
	claim       *claim
	start       time.Time
	route       modelapi.Route
	cleanURL    url.URL
	observed    bool // anything records the call
	bodyless    bool
	trace       httptrace.ClientTrace
	requestBody requestBody
	body        responseBody

	// Hooks, reads, Close and the context's end can all come at once.
	mu         sync.Mutex
	ended      bool
	flight     flightState
	phase      names.Phase
	phaseStart time.Time
	asked      time.Time // when the base was handed the request
	hooked     bool      // the base has fired a hook for this request
	answered   bool      // the headers have arrived
	conn       net.Conn
	holdsConn  bool
	released   time.Time // when its HTTP/1 connection was given back
	firstChunk time.Duration
	received   int64
	reading    bool
	reply      modelapi.Reader
	unwatch    func() bool
	unread     *time.Timer
	attrs      []attribute.KeyValue // waiting to be set on the span
	attrSpace  [16]attribute.KeyValue
}

// errClosed is how a call ends when its body is closed before EOF.
var errClosed = errors.New("closed")

// end ends the call, unless it has ended. cause is io.EOF for a whole body.
func (x *exchange) end(cause error) {
	x.mu.Lock()
	if x.ended {
		x.mu.Unlock()
		return
	}
	end := x.now()
	x.closePhases(end)
	x.land()
	x.ended = true
	if x.unread != nil {
		x.unread.Stop()
	}
	var facts modelapi.Facts
	if x.reading {
		facts = x.reply.End()
	}
	unwatch, holdsConn := x.unwatch, x.holdsConn
	x.mu.Unlock()

	// Nothing else changes x now.
	x.claim.release()
	if unwatch != nil {
		unwatch()
	}
	if holdsConn {
		holders.forget(x.conn, x)
	}
	errorType := x.judge(cause, facts)
	x.describeOutcome(facts, errorType, end.Sub(x.start))
	x.meters.RecordStage(x.ctx, names.Wire, end.Sub(x.start))
	at := []trace.SpanEndOption{trace.WithTimestamp(end)}
	if x.child != nil {
		x.child.End(at...)
	}
	x.span.End(at...)
}

// now returns the time, which stops once the connection has been given back.
func (x *exchange) now() time.Time {
	if x.released.IsZero() {
		return clock.Now()
	}
	return x.released
}

// judge returns the call's error.type, or nothing if it succeeded.
func (x *exchange) judge(cause error, facts modelapi.Facts) string {
	if !x.answered {
		return x.errorType(cause)
	}
	stopped := errors.Is(cause, errClosed)
	whole := cause == io.EOF //nolint:errorlint // Only EOF itself is a clean end.
	midStream := facts.Streamed && !facts.Finished && !facts.Abandoned &&
		(facts.API != "" || x.route.API != "" && !whole)
	broken := !stopped && !whole && x.request.Context().Err() == nil
	switch {
	case x.response.StatusCode >= http.StatusBadRequest:
		return strconv.Itoa(x.response.StatusCode)
	case facts.Error != "":
		return facts.Error
	case whole && facts.Cut && !facts.Finished:
		return names.ErrorTruncated
	case facts.Finished && (!facts.Trailing || !broken), x.received > 0 && x.received == x.response.ContentLength && !midStream:
		return ""
	case whole && midStream:
		return names.ErrorTruncated
	case whole:
		return ""
	case !stopped || x.request.Context().Err() != nil && (midStream || facts.Streamed):
		return x.errorType(cause)
	case midStream:
		return names.ErrorClosedEarly
	}
	return ""
}

// errorType prefers the context's account, since net/http words a timeout as
// "request canceled" when it fires a moment before the context does.
func (x *exchange) errorType(err error) string {
	ctx := x.request.Context()
	if ctx.Err() != nil {
		return errtype.Of(ctx.Err())
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return names.ErrorTimeout
	}
	return errtype.Of(err)
}
