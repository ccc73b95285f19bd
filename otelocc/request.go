package otelocc

import (
	"bytes"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/stagebar/stagebar/internal/jsonscan"
)

// requestBody counts a request's bytes as they are sent, and picks out the model's name.
type requestBody struct {
	io.ReadCloser // nil if the body is not wrapped

	mu    sync.Mutex
	sent  int64
	model jsonscan.Field
}

// tapRequest wraps the body only where it must: net/http sends one that it knows
// to be in memory in the same packet as the headers.
func (x *exchange) tapRequest(req *http.Request) {
	b := &x.requestBody
	b.model.Name = "model"
	if !x.observed || req.Body == nil || req.Body == http.NoBody || req.ContentLength > 0 && (x.route.API == "" || b.peek(req.Body)) {
		return
	}
	b.ReadCloser, req.Body = req.Body, b
}

var nopCloser = reflect.TypeOf(io.NopCloser(&bytes.Reader{}))

// peek finds the model in a body that [http.NewRequest] made from memory, and
// leaves it unread. GetBody would not do: some share one reader with the body.
func (b *requestBody) peek(body io.ReadCloser) bool {
	if reflect.TypeOf(body) != nopCloser {
		return false
	}
	var chunk [512]byte
	var read func() (int, error)
	switch memory := reflect.ValueOf(body).Field(0).Interface().(type) {
	case *bytes.Buffer:
		b.model.Scan(memory.Bytes())
		return true
	case *bytes.Reader:
		twin := *memory
		read = func() (int, error) { return twin.Read(chunk[:]) }
	case *strings.Reader:
		twin := *memory
		read = func() (int, error) { return twin.Read(chunk[:]) }
	default:
		return false
	}
	for n, err := read(); err == nil && !b.model.Done(); n, err = read() {
		b.model.Scan(chunk[:n])
	}
	return true
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent += int64(max(n, 0))
	b.model.Scan(p[:max(n, 0)])
	return n, err
}

func (b *requestBody) seen() (sent int64, model string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sent, b.model.Value()
}
