package otelocc

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/call"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// exchange is one HTTP request and its response. It tells its call what happens to them.
type exchange struct {
	// These are set before the response is handed to the caller.
	transport *Transport
	request   *http.Request
	response  *http.Response
	err       error
	claim     *claim
	child     trace.Span // otelhttp's

	// These are here so that they need no allocations of their own.
	cleanURL url.URL
	trace    httptrace.ClientTrace
	body     responseBody

	// Hooks, reads, Close and the context's end can all come at once.
	mu      sync.Mutex
	call    call.Call
	ended   bool
	link    link
	unwatch func() bool // stops watching the context
}

// link is what the base's hooks have said about the connection.
type link struct {
	asked    time.Time // when the base was handed the request
	hooked   bool      // the base has fired a hook for this request
	conn     net.Conn
	held     bool      // conn is HTTP/1, and this call has it to itself
	released time.Time // when it was given back
}

func (t *Transport) newExchange(req *http.Request) *exchange {
	x := &exchange{transport: t, request: req}
	target := call.Target{
		Name: nameIn(req.Context()), URL: req.URL, Attempt: statedAttempt(req.Header), Start: clock.Now(),
	}
	if req.Method == http.MethodPost {
		target.Route = modelapi.RouteOf(req.URL.Path)
	} else if isHandshake(req) {
		target.Name = names.CallHandshake
	}
	t.calls.Start(req.Context(), &x.call, target)
	return x
}

// waitForSlot returns the context in which to send the request. A GET for an event stream takes
// no slot, since its server may hold the headers back until it has an event to send.
func (x *exchange) waitForSlot() (context.Context, error) {
	ctx, limiter := x.call.Context(), x.transport.limiter
	if limiter == nil || isGET(x.request) && x.request.Header.Get("Accept") == eventStream {
		return ctx, nil
	}
	x.call.Note(limiter.describe()...)
	var err error
	ctx, x.claim, err = limiter.acquire(ctx, true)
	return ctx, err
}

// locked runs one step of a call that has not ended.
func (x *exchange) locked(step func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.ended {
		step()
		x.call.Publish()
	}
}

// now returns the time, which stops once the connection has been given back.
func (x *exchange) now() time.Time {
	if x.link.released.IsZero() {
		return clock.Now()
	}
	return x.link.released
}

// end ends the call, unless it has ended. cause is io.EOF for a whole body.
func (x *exchange) end(cause error) {
	x.mu.Lock()
	if x.ended {
		x.mu.Unlock()
		return
	}
	end := x.now()
	if since := x.body.waitingSince; !since.IsZero() {
		x.call.Waited(since, end)
	}
	if x.call.Phase() == work.Queue && !x.link.hooked && !x.link.asked.IsZero() {
		x.call.Enter(work.FirstByte, x.link.asked) // A base with no hooks has no queue that we can see.
	}
	x.noteBytesOut()
	x.call.Stop(end)
	x.ended = true
	x.mu.Unlock()

	// Nothing else changes x now.
	x.claim.leaveServer()
	if x.unwatch != nil {
		x.unwatch()
	}
	if x.link.held {
		holders.forget(x.link.conn, x)
	}
	if x.child != nil {
		x.child.End(trace.WithTimestamp(end))
	}
	facts := x.call.Facts()
	if facts.API != "" && x.call.Route.API == "" {
		x.transport.hasGateway.Store(true)
	}
	x.call.End(x.judge(cause, facts))
}
