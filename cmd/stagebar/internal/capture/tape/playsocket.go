package tape

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"io"
	"net/http"

	"github.com/gobwas/ws"

	"github.com/stagebar/stagebar/internal/instrument/contain"
)

const (
	// acceptSuffix is the constant with which RFC 6455 has a server prove its handshake.
	acceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
	// socketBacklog is how many requests may wait on one socket before the agent must.
	socketBacklog = 64
)

// playedSocket is the server's end of a WebSocket. The agent's frames are written to it,
// and the tape's are read from it.
type playedSocket struct {
	player *Player
	path   string
	ctx    context.Context
	cancel context.CancelFunc

	fromAgent frames
	due       chan dueReply
	out       *io.PipeReader
	toAgent   *io.PipeWriter
}

// dueReply is a reply that waits for those before it on the socket.
type dueReply struct {
	schedule schedule
	reply    *reply
}

// acceptSocket completes the handshake in res, and returns its body.
func (p *Player) acceptSocket(res *http.Response, s schedule, handshake *reply) io.ReadWriteCloser {
	proof := sha1.Sum([]byte(res.Request.Header.Get("Sec-WebSocket-Key") + acceptSuffix))
	res.Header.Set("Sec-WebSocket-Accept", base64.StdEncoding.EncodeToString(proof[:]))
	res.Header.Del("Sec-WebSocket-Extensions") // The messages are kept in plain.
	res.ContentLength = 0

	socket := &playedSocket{player: p, path: res.Request.URL.Path, due: make(chan dueReply, socketBacklog)}
	socket.ctx, socket.cancel = context.WithCancel(res.Request.Context())
	socket.out, socket.toAgent = io.Pipe()
	socket.fromAgent.deliver = socket.answer
	socket.due <- dueReply{s, handshake} // A server may speak first.
	go socket.play()
	return socket
}

func (s *playedSocket) Read(p []byte) (int, error) { return s.out.Read(p) }

func (s *playedSocket) Write(p []byte) (int, error) {
	defer contain.Panic(s.failPass)
	return len(p), s.fromAgent.feed(p)
}

// failPass fails the pass after a panic, which on a socket's goroutines would end the program.
func (s *playedSocket) failPass() {
	_ = s.player.fail(errFault.Error())
	_ = s.Close()
}

// Close hangs up.
func (s *playedSocket) Close() error {
	s.cancel()
	return s.toAgent.Close()
}

// CloseWrite says that the agent has hung up, and so does the server.
func (s *playedSocket) CloseWrite() error { return s.Close() }

func (s *playedSocket) answer(kind messageKind, data []byte) {
	switch kind {
	case pongMessage:
	case pingMessage:
		s.send(pongMessage, data)
	case closeMessage:
		s.send(closeMessage, data)
		_ = s.Close()
	default:
		timing := s.player.newSchedule()
		r, err := s.player.answer(socketMessage, s.path, data)
		if err != nil {
			r = &reply{Chunks: []chunk{newChunk(0, refusal(err))}}
		}
		select {
		case s.due <- dueReply{timing, r}:
		case <-s.ctx.Done():
		}
	}
}

// send writes a frame in one piece, so that a pong cannot land inside it.
func (s *playedSocket) send(kind messageKind, data []byte) {
	frame, _ := ws.CompileFrame(ws.NewFrame(opCodes[kind], true, data)) // It writes to memory.
	_, _ = s.toAgent.Write(frame)                                       // If the agent has gone, ctx ends too.
}

func (s *playedSocket) play() {
	defer s.Close()
	defer contain.Panic(s.failPass)
	for {
		select {
		case <-s.ctx.Done():
			return
		case next := <-s.due:
			if !s.playReply(next.schedule, next.reply) {
				return
			}
		}
	}
}

// playReply reports whether the socket stays open.
func (s *playedSocket) playReply(timing schedule, r *reply) bool {
	for _, message := range r.Chunks {
		if timing.wait(s.ctx, message.At) != nil {
			return false
		}
		s.send(message.Kind, message.data())
	}
	if r.Ending == broken {
		_ = timing.wait(s.ctx, r.EndAt)
	}
	return r.Ending != broken
}
