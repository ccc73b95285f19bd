package mock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const (
	// ServerName is the Server header of every reply, by which a client can tell
	// that it measures no model.
	ServerName = "stagebar-mock"
	// PatchPath takes a prompt of any size, and answers at once with a small patch.
	PatchPath = "/patch"

	maxRequest = 64 << 20
	maxDelay   = time.Hour
)

const patch = `--- /dev/null
+++ b/stagebar-mock-reply.txt
@@ -0,0 +1 @@
+The mock wrote this file.
`

// Config says how the mock behaves. The zero value answers at once.
type Config struct {
	FirstToken  time.Duration // from getting a slot to a model reply's first token
	TokenRate   float64       // tokens a second after that; 0 for no delay
	Tokens      int           // in each model reply; at least 1
	Slots       int           // requests served at once, the rest queue; 0 for no limit
	RejectAbove int           // requests at once, beyond which it answers 429; 0 for no limit
}

type server struct {
	Config
	slots   *semaphore.Weighted
	present atomic.Int64
}

// New returns the mock's handler.
func New(cfg Config) http.Handler {
	s := &server{Config: cfg}
	s.Tokens = max(s.Tokens, 1)
	if cfg.Slots > 0 {
		s.slots = semaphore.NewWeighted(int64(cfg.Slots))
	}
	return s
}

// responder writes the reply to a request that has been read, once it has a slot.
type responder func(context.Context, http.ResponseWriter)

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Server", ServerName)
	var serve responder
	var err error
	switch route := modelapi.RouteOf(r.URL.Path); {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "the mock answers POST only")
		return
	case r.URL.Path == "/":
		serve, err = echo(w, r)
	case r.URL.Path == PatchPath:
		_, err = io.Copy(io.Discard, r.Body)
		serve = func(_ context.Context, w http.ResponseWriter) { writeText(w, patch) }
	case speaks(route):
		serve, err = s.model(w, r, route)
	default:
		refuse(w, http.StatusNotFound, "the mock has no such path")
		return
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, "the request is over the limit of 64 MiB")
	} else if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
	} else {
		s.admit(r.Context(), w, serve)
	}
}

func (s *server) admit(ctx context.Context, w http.ResponseWriter, serve responder) {
	if present := s.present.Add(1); s.RejectAbove > 0 && present > int64(s.RejectAbove) {
		s.present.Add(-1)
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("more than %d requests at once", s.RejectAbove))
		return
	}
	defer s.present.Add(-1)
	if s.slots != nil {
		if s.slots.Acquire(ctx, 1) != nil {
			return
		}
		defer s.slots.Release(1)
	}
	serve(ctx, w)
}

// Message is the body of an echo request and of its reply.
type Message struct {
	Text  string   `json:"text"`
	Delay *float64 `json:"delay_s,omitempty"`
}

func echo(w http.ResponseWriter, r *http.Request) (responder, error) {
	request := Message{Text: "ok"}
	if _, err := decode(w, r, &request); err != nil {
		return nil, err
	}
	seconds := 0.25
	if request.Delay != nil {
		seconds = *request.Delay
	}
	if seconds < 0 || seconds > maxDelay.Seconds() {
		return nil, fmt.Errorf("delay_s must be from 0 to %.0f", maxDelay.Seconds())
	}
	return func(ctx context.Context, w http.ResponseWriter) {
		if sleep(ctx, time.Duration(seconds*float64(time.Second))) {
			writeText(w, request.Text)
		}
	}, nil
}

// decode reads a JSON body, and returns its size. An empty one leaves the defaults.
func decode[T Message | modelRequest](w http.ResponseWriter, r *http.Request, into *T) (int, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil || len(body) == 0 {
		return 0, err
	}
	err = json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return 0, fmt.Errorf("malformed JSON: unexpected %s at byte %d", wrong.Value, wrong.Offset)
	} else if err != nil {
		return 0, fmt.Errorf("malformed JSON: %w", err)
	}
	return len(body), nil
}

func writeText(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(Message{Text: text}) // It fails only if the client has gone.
}

func refuse(w http.ResponseWriter, status int, cause string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"error":{"code":%d,"message":%s}}`+"\n", status, quote(cause))
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

// sleep reports whether the client is still there afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
