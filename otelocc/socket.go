package otelocc

import (
	"io"
	"net/http"
	"strings"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/call"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

func isHandshake(req *http.Request) bool {
	return isGET(req) && strings.EqualFold(req.Header.Get("Upgrade"), "websocket")
}

// watchSocket watches the WebSocket that the response has opened, if it has.
func (x *exchange) watchSocket() {
	req, res := x.request, x.response
	conn, writable := res.Body.(io.ReadWriteCloser)
	if writable && res.StatusCode == http.StatusSwitchingProtocols && isHandshake(req) && x.call.Observed() {
		target := call.Target{Name: nameIn(req.Context()), URL: req.URL, Route: modelapi.RouteOf(req.URL.Path)}
		res.Body = &socket{conn, x.transport.calls.NewSocket(req.Context(), target)}
	}
}

// socket shows its calls what passes, and changes none of it.
type socket struct {
	conn  io.ReadWriteCloser
	calls *call.Socket
}

func (s *socket) Read(p []byte) (int, error) {
	since := clock.Now()
	n, err := s.conn.Read(p)
	s.calls.Read(p[:max(n, 0)], since)
	if err != nil {
		s.calls.Close(errtype.Of(err))
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.calls.Writing(p)
	n, err := s.conn.Write(p)
	s.calls.Wrote()
	return n, err
}

func (s *socket) Close() error {
	s.calls.Close(names.ErrorClosedEarly)
	return s.conn.Close()
}

// CloseWrite is there as it is on net/http's own body, for a proxy to pass on a half close.
func (s *socket) CloseWrite() error {
	if conn, ok := s.conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return http.ErrNotSupported
}
