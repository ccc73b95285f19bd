package tape

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
)

// lastEvents are the types of message that end a model's reply on a socket.
var lastEvents = []string{"response.completed", "response.failed", "response.incomplete", "response.done", "error"}

func endsReply(message []byte) bool {
	return slices.Contains(lastEvents, gjson.GetBytes(message, "type").Str)
}

// socketTap records a WebSocket. Each message of the agent's is a request, and what the
// server sends until the next one is its reply.
type socketTap struct {
	io.ReadWriteCloser
	recording *Recording
	handshake *http.Request

	mu       sync.Mutex
	up, down frames
	current  *exchange // nil once the recording of this socket is over
	answered bool      // the current request has had its last event
	unsaved  *exchange // whole, and not yet written; only Read and fromServer use it
}

// tapSocket returns the body of a 101 reply, with its messages recorded.
func (r *Recording) tapSocket(req *http.Request, res *http.Response, handshake *exchange) io.ReadCloser {
	conn, writable := res.Body.(io.ReadWriteCloser)
	if !writable || !isWebSocket(res.Header) {
		r.attempt(req.URL.Path, func() error { return errors.New("it switched to a protocol that is not WebSocket") })
		return res.Body
	}
	s := &socketTap{ReadWriteCloser: conn, recording: r, handshake: req, current: handshake, unsaved: handshake}
	s.up.deliver, s.down.deliver = s.fromAgent, s.fromServer
	return s
}

func (s *socketTap) Write(p []byte) (int, error) {
	s.feed(&s.up, p)
	return s.ReadWriteCloser.Write(p)
}

func (s *socketTap) Read(p []byte) (int, error) {
	if s.unsaved != nil {
		s.unsaved.checkpoint()
		s.unsaved = nil
	}
	n, err := s.ReadWriteCloser.Read(p)
	s.feed(&s.down, p[:n])
	if err != nil {
		s.hangUp(broken)
	}
	return n, err
}

// CloseWrite passes on that the agent has hung up.
func (s *socketTap) CloseWrite() error {
	s.hangUp(abandoned)
	if conn, ok := s.ReadWriteCloser.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (s *socketTap) Close() error {
	s.hangUp(abandoned)
	return s.ReadWriteCloser.Close()
}

func (s *socketTap) feed(direction *frames, p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return
	}
	if !s.recording.attempt(s.handshake.URL.Path, func() error { return direction.feed(p) }) {
		s.stop(abandoned)
	}
}

func (s *socketTap) hangUp(how ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(how)
}

func (s *socketTap) stop(how ending) {
	if s.answered { // A server may close an idle socket at any time. That is no part of the reply.
		how = whole
	}
	if s.current != nil {
		s.current.end(how)
		s.current = nil
	}
}

func (s *socketTap) fromAgent(kind messageKind, data []byte) {
	switch {
	case s.current == nil, kind == pingMessage, kind == pongMessage:
	case kind == closeMessage:
		s.stop(abandoned)
	default:
		s.stop(whole)
		s.current, s.answered = s.recording.begin(socketMessage, s.handshake), false
		if s.current != nil {
			s.current.sent(data, true)
		}
	}
}

func (s *socketTap) fromServer(kind messageKind, data []byte) {
	if s.current == nil || kind == pingMessage || kind == pongMessage || kind == closeMessage && s.answered {
		return
	}
	s.current.received(data, kind)
	if endsReply(data) {
		s.answered = true
		s.unsaved = s.current
	}
}
