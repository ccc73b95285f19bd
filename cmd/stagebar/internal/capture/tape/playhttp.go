package tape

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"syscall"
)

// errHungUp is a broken connection, played again. ErrAbortHandler has the proxy pass it on.
var errHungUp = fmt.Errorf("%w: %w", io.ErrUnexpectedEOF, http.ErrAbortHandler)

func (p *Player) roundTrip(req *http.Request) (*http.Response, error) {
	ctx, s := req.Context(), p.newSchedule()
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(io.LimitReader(req.Body, maxBody)); err != nil {
			return nil, err
		}
	}
	// What cannot be read has only a route.
	body, _ = decodeRequest(req.Header.Get("Content-Encoding"), body)
	r, err := p.answer(req.Method, req.URL.Path, body)
	if err != nil {
		header := http.Header{"Content-Type": {"application/json"}, "X-Should-Retry": {"false"}}
		res := newResponse(req, http.StatusBadRequest, header)
		text := refusal(err)
		setLength(res, len(text))
		res.Body = io.NopCloser(bytes.NewReader(text))
		return res, nil
	}
	if r.Status == 0 {
		return nil, p.end(ctx, s, r)
	}
	if err := s.wait(ctx, r.HeaderAt); err != nil {
		return nil, err
	}

	res := newResponse(req, r.Status, r.Header)
	if r.onSocket() {
		res.Body = p.acceptSocket(res, s, r)
		return res, nil
	}
	// Scrubbing may have changed the length. A reply that was cut short had not reached it.
	if r.Header.Get("Content-Length") != "" && req.Method != http.MethodHead {
		res.Header.Del("Content-Length")
		if r.Ending == whole {
			setLength(res, len(joined(r.Chunks)))
		}
	}
	res.Trailer = r.Trailer.Clone()
	res.Body = &playedBody{ctx: ctx, player: p, schedule: s, reply: r, chunks: r.Chunks}
	return res, nil
}

func newResponse(req *http.Request, status int, header http.Header) *http.Response {
	res := &http.Response{
		StatusCode: status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header.Clone(), ContentLength: -1, Request: req,
	}
	if res.Header == nil {
		res.Header = http.Header{}
	}
	return res
}

func setLength(res *http.Response, length int) {
	res.ContentLength = int64(length)
	res.Header.Set("Content-Length", strconv.Itoa(length))
}

// end waits for the end of a reply, and returns the error that a read would have given.
func (p *Player) end(ctx context.Context, s schedule, r *reply) error {
	if r.Ending == abandoned {
		return p.awaitHangUp(ctx, s, r)
	}
	if err := s.wait(ctx, r.EndAt); err != nil {
		return err
	}
	switch r.Ending {
	case unreachable:
		return syscall.ECONNREFUSED
	case broken:
		return errHungUp
	default:
		return io.EOF
	}
}

// playedBody gives each chunk at its time.
type playedBody struct {
	ctx      context.Context
	player   *Player
	schedule schedule
	reply    *reply
	chunks   []chunk
	current  bytes.Reader
}

func (b *playedBody) Read(p []byte) (int, error) {
	for b.current.Len() == 0 {
		if len(b.chunks) == 0 {
			return 0, b.player.end(b.ctx, b.schedule, b.reply)
		}
		if err := b.schedule.wait(b.ctx, b.chunks[0].At); err != nil {
			return 0, err
		}
		b.current.Reset(b.chunks[0].data())
		b.chunks = b.chunks[1:]
	}
	return b.current.Read(p)
}

func (b *playedBody) Close() error { return nil }
