package proxy

import (
	"maps"
	"net/http"
	"strings"
	"sync"
)

// reply is the client's ResponseWriter, with net/http's helpfulness turned off: it
// guesses no header, and says "100 Continue" at most once.
type reply struct {
	http.ResponseWriter
	control *http.ResponseController
	request *http.Request

	// The transport relays 1xx replies on one goroutine, and asks for the body on another.
	mu        sync.Mutex
	next      http.Header // the headers of the next status line
	continued bool        // "100 Continue" has been sent
	final     bool        // so has the final status
}

func newReply(w http.ResponseWriter, r *http.Request) *reply {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // HTTP/2 is so already.
	return &reply{ResponseWriter: w, control: control, request: r, next: http.Header{}}
}

// Unwrap lets ReverseProxy flush, and take the connection over for a WebSocket.
func (w *reply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *reply) Header() http.Header {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.final {
		return w.ResponseWriter.Header() // Trailers go here.
	}
	return w.next
}

func (w *reply) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if status < http.StatusOK {
		w.inform(status, w.next)
		return
	}
	w.final = true
	header := w.ResponseWriter.Header()
	header["Content-Type"], header["Date"] = nil, nil // If the upstream gives none, none is made up.
	maps.Copy(header, w.next)
	// An HTTP/2 upstream can send both a length and trailers. HTTP/1 must choose.
	if w.request.ProtoMajor == 1 && header.Get("Trailer") != "" {
		header.Del("Content-Length")
	}
	w.ResponseWriter.WriteHeader(status)
	_ = w.control.Flush() // If the client has gone, the next write says so.
}

// inform sends a 1xx reply.
func (w *reply) inform(status int, with http.Header) {
	if w.final || status == http.StatusContinue && w.continued {
		return
	}
	w.continued = w.continued || status == http.StatusContinue
	header := w.ResponseWriter.Header()
	maps.Copy(header, with)
	w.ResponseWriter.WriteHeader(status)
	clear(header)
}

// askForBody tells a client that waits for "100 Continue" to go on. net/http would do
// so at the first read, without knowing that the upstream's own is on its way.
func (w *reply) askForBody() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expectsContinue() {
		w.inform(http.StatusContinue, nil)
	}
}

// bodyDeclined reports whether the client waited to be asked for its body, and never was.
func (w *reply) bodyDeclined() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.expectsContinue() && !w.continued
}

func (w *reply) expectsContinue() bool {
	return strings.EqualFold(w.request.Header.Get("Expect"), "100-continue")
}
