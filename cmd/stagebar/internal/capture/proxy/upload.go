package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// drainWait is how long the end of a reply may wait for the rest of its request.
const drainWait = time.Second

// upload is the client's request body, as the transport reads it.
//
// When the upstream answers early or fails, the transport may still be reading as the
// handler ends. On HTTP/1 that would be a read of the connection itself, which the
// server wants for the next request. So the transport gets one end of a pipe, and the
// handler stays until the pump that fills it has stopped.
type upload struct {
	request *http.Request
	reply   *reply
	trailer http.Header // of the outgoing request; filled in when the body ends

	out     *io.PipeReader
	in      *io.PipeWriter
	start   sync.Once
	stopped chan struct{} // closed when the pump is done with the request
	whole   bool          // it read the body to its end
}

func newUpload(r *http.Request, w *reply) *upload {
	u := &upload{request: r, reply: w, trailer: http.Header{}, stopped: make(chan struct{})}
	u.out, u.in = io.Pipe()
	maps.Copy(u.trailer, r.Trailer)
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	// Not sooner: a client that waits for "100 Continue" is asked only if the upstream asks.
	u.start.Do(func() {
		u.reply.askForBody()
		go u.pump()
	})
	n, err := u.out.Read(p)
	if errors.Is(err, io.EOF) {
		maps.Copy(u.trailer, u.request.Trailer)
	}
	return n, err
}

// Close ends a Read that is under way, as the HTTP/2 transport needs it to.
func (u *upload) Close() error { return u.out.Close() }

// pump reads the whole body. It discards what the upstream does not want, so that the
// client can finish its request and use the connection again.
func (u *upload) pump() {
	defer close(u.stopped)
	buffer := buffers.Get()
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(u.in, u.request.Body, buffer)
	_ = u.in.CloseWithError(err)
	if errors.Is(err, io.ErrClosedPipe) {
		_, err = io.Copy(io.Discard, u.request.Body)
	}
	u.whole = err == nil
}

// finish waits for the rest of the request, once the reply has been written.
func (u *upload) finish() {
	_ = u.Close()
	if !u.occupiesConnection() || u.reply.bodyDeclined() {
		return
	}
	u.start.Do(func() { go u.pump() })
	// A reply without a length ends only when the handler does, and the client may
	// be waiting for that before it sends more.
	var giveUp <-chan time.Time
	if u.reply.Header().Get("Content-Length") == "" {
		giveUp = time.After(drainWait)
	}
	select {
	case <-u.stopped:
	case <-giveUp:
	}
}

// stop ends the reading of the request, however the handler ends. If some of the body
// is left, the connection cannot be used again.
func (u *upload) stop() {
	_ = u.Close()
	if !u.occupiesConnection() {
		return
	}
	u.start.Do(func() { close(u.stopped) })
	select {
	case <-u.stopped:
		if u.whole {
			return
		}
	default:
	}
	_ = u.reply.control.SetReadDeadline(time.Now())
	<-u.stopped
	closeAfterReply(u.reply.ResponseWriter)
}

// occupiesConnection reports whether the body stands before the client's next request.
// On HTTP/2 it has a stream of its own, which ends with the handler.
func (u *upload) occupiesConnection() bool {
	return u.request.ProtoMajor == 1 && u.request.ContentLength != 0
}

// closeAfterReply has the server end the reply properly and then hang up. Once the
// headers have gone, passing a MaxBytesReader's limit is the one way to ask for that.
func closeAfterReply(w http.ResponseWriter) {
	_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0))
}
