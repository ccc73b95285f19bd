package otelocc

import (
	"context"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const eventStream = "text/event-stream"

func hasNoBody(req *http.Request, res *http.Response) bool {
	return res.Body == nil || res.Body == http.NoBody || req.Method == http.MethodHead ||
		res.StatusCode == http.StatusSwitchingProtocols || res.StatusCode == http.StatusNoContent ||
		res.ProtoMajor == 2 && res.ContentLength == 0
}

// isListener reports whether res is a stream of notifications, such as the one that an MCP
// client keeps open. The agent does not wait for it, so its length is not a call's.
func isListener(req *http.Request, res *http.Response) bool {
	return isGET(req) && strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Type")), eventStream)
}

// watchBody arranges for the call to end with its body.
func (x *exchange) watchBody() {
	req, res := x.request, x.response
	// A GET is read only if it polls a background call. Any other may fetch a stored reply, which
	// looks like a model's but cost no tokens now.
	polls := isGET(req) && x.call.Polls(path.Base(req.URL.Path))
	if hasNoBody(req, res) || isListener(req, res) && !polls {
		x.end(io.EOF)
		x.watchSocket()
		return
	}
	x.body.body, x.body.x = res.Body, x
	res.Body = x.claim.watch(req, &x.body)
	x.locked(func() {
		if x.call.Observed() && res.StatusCode < http.StatusMultipleChoices && (req.Method == http.MethodPost || polls) {
			x.call.ReadReply(res.Header.Get("Content-Type"), res.Header.Get("Content-Encoding"), modelapi.FiguresIn(res.Header))
		}
		if ctx := req.Context(); ctx.Done() != nil {
			x.unwatch = context.AfterFunc(ctx, func() { x.end(ctx.Err()) })
		}
	})
}

// responseBody shows each read to the call, after it has happened.
type responseBody struct {
	body         io.ReadCloser
	x            *exchange
	waitingSince time.Time // zero unless a Read is waiting; under x.mu
}

func (b *responseBody) Read(p []byte) (int, error) {
	x := b.x
	x.locked(func() { b.waitingSince = clock.Now() })
	n, err := b.body.Read(p)
	x.locked(func() {
		now := x.now() // before the parsing, which is not the server's time
		if n > 0 {
			x.call.Receive(p[:n], b.waitingSince, now)
		} else {
			x.call.Waited(b.waitingSince, now)
		}
		b.waitingSince = time.Time{}
	})
	if err != nil {
		x.end(err)
	}
	return n, err
}

// Close ends the call first, because closing lets the next call have the connection.
func (b *responseBody) Close() error {
	b.x.end(errClosed)
	return b.body.Close()
}
