package otelocc

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stagebar/stagebar/internal/names"
)

func hasNoBody(req *http.Request, res *http.Response) bool {
	return res.Body == nil || res.Body == http.NoBody || req.Method == http.MethodHead ||
		res.StatusCode == http.StatusSwitchingProtocols || res.StatusCode == http.StatusNoContent ||
		res.ProtoMajor == 2 && res.ContentLength == 0
}

// watchBody arranges for the call to end with its body.
func (x *exchange) watchBody() {
	if x.bodyless {
		x.end(io.EOF)
		return
	}
	res, ctx := x.response, x.request.Context()
	x.body.body, x.body.x = res.Body, x
	res.Body = &x.body
	x.locked(func() {
		if x.reading = x.observed && res.StatusCode < http.StatusMultipleChoices; x.reading {
			x.reply.Begin(x.route, res.Header.Get("Content-Type"), res.Header.Get("Content-Encoding"))
		}
		if x.claim != nil && x.claim.borrowed {
			x.watchLoan(-1)
		}
		if ctx.Done() != nil {
			x.unwatch = context.AfterFunc(ctx, func() { x.end(ctx.Err()) })
		}
	})
}

// unreadFor is how long a body lies unread before its loan of a slot ends.
const unreadFor = 50 * time.Millisecond

// watchLoan ends the loan once the caller has stopped reading, since it may be
// waiting for another nested call, which waits for this one.
func (x *exchange) watchLoan(stepsBefore int64) {
	if steps := x.body.steps.Load(); steps == stepsBefore && steps%2 == 0 {
		x.claim.endLoan()
	} else {
		x.unread = time.AfterFunc(unreadFor, func() { x.locked(func() { x.watchLoan(steps) }) })
	}
}

// responseBody shows each read to the call, after it has happened.
type responseBody struct {
	body  io.ReadCloser
	x     *exchange
	steps atomic.Int64 // odd during a Read
}

func (b *responseBody) Read(p []byte) (int, error) {
	b.steps.Add(1)
	n, err := b.body.Read(p)
	b.steps.Add(1)
	if n > 0 {
		b.x.locked(func() { b.x.receive(p[:n]) })
	}
	if err != nil {
		b.x.end(err)
	}
	return n, err
}

// Close ends the call first, because closing lets the next call have the connection.
func (b *responseBody) Close() error {
	b.x.end(errClosed)
	return b.body.Close()
}

func (x *exchange) receive(p []byte) {
	x.received += int64(len(p))
	// What a GET returns can look like a model's reply, but it is a stored one.
	if !x.reading || x.request.Method != http.MethodPost {
		return
	}
	if x.phase == names.Stream {
		x.reply.Feed(p)
		return
	}
	now := x.now() // before the parsing, which is not the server's time
	x.reply.Feed(p)
	event, token := x.reply.Progress()
	if event && x.firstChunk == 0 {
		x.firstChunk = now.Sub(x.start)
	}
	if token {
		x.enter(names.Stream, now)
		x.event(names.EventFirstToken, now)
	}
}
