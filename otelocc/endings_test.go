package otelocc_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	token    = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	finished = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done     = "data: [DONE]\n\n"
)

func TestEveryEndingEndsTheCallOnce(t *testing.T) {
	// What the server does once it has sent its text.
	ends := func(*http.Request) {}
	hangs := func(r *http.Request) { <-r.Context().Done() }
	aborts := func(*http.Request) { panic(http.ErrAbortHandler) }
	// What the client does once it has read that.
	drains := func(res *http.Response, _ func()) { _, _ = io.Copy(io.Discard, res.Body) }
	closes := func(res *http.Response, _ func()) { _ = res.Body.Close() }
	cancels := func(_ *http.Response, cancel func()) { cancel() }

	for _, c := range []struct {
		name, path, text string
		server           func(*http.Request)
		client           func(*http.Response, func())
		error            string
	}{
		{"EOF without Close", chatPath, token + finished + done, ends, drains, ""},
		{"EOF with no DONE", chatPath, token + finished, ends, drains, ""},
		{"Close after the last event", chatPath, token + finished + done, hangs, closes, ""},
		{"cancel after the last event", chatPath, token + finished + done, hangs, cancels, ""},
		{"Close in mid-stream", chatPath, token, hangs, closes, "closed_early"},
		{"cancel with no Close", chatPath, token, hangs, cancels, "canceled"},
		{"clean EOF in mid-stream", chatPath, token, ends, drains, "truncated"},
		{
			"error inside the stream", chatPath,
			token + `data: {"error":{"type":"server_error"}}` + "\n\n",
			ends, drains, "server_error",
		},
		{"only pings", chatPath, strings.Repeat(`data: {"type":"ping"}`+"\n\n", 9), ends, drains, "truncated"},
		{"half a document", chatPath, `{"choices":[`, ends, drains, "truncated"},
		{
			"a flat error first", "/v1/responses",
			`data: {"type":"error","code":"rate_limit_exceeded"}` + "\n\n",
			ends, drains, "rate_limit_exceeded",
		},
		{"an error for a finish reason", chatPath, strings.Replace(finished, "stop", "error", 1), ends, drains, "_OTHER"},
		{
			"one of two choices", chatPath,
			`data: {"choices":[{"index":1,"delta":{}}]}` + "\n\n" + finished,
			ends, drains, "truncated",
		},
		{"read error", "/", "some", aborts, drains, "any"},
		{"read error before DONE", chatPath, token + finished, aborts, drains, "any"},
		{"plain Close without EOF", "/", "some", hangs, closes, ""},
		{"plain cancel", "/", "some", hangs, cancels, "canceled"},
	} {
		for _, http2 := range []bool{false, true} {
			t.Run(c.name, func(t *testing.T) {
				wasRead := make(chan struct{})
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					flush(w, c.text)
					<-wasRead
					c.server(r)
				}))
				server.EnableHTTP2 = http2
				server.StartTLS()
				defer server.Close()
				r := newRig(t, server.Client().Transport, server.URL)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()

				res, err := r.post(ctx, c.path, "")
				testkit.Must(t, err)
				testkit.Equal(t, res.ProtoMajor == 2, http2)
				_, err = io.ReadFull(res.Body, make([]byte, len(c.text)))
				testkit.Must(t, err)
				testkit.Equal(t, r.inFlight(), 1)
				close(wasRead)
				c.client(res, cancel)
				testkit.Eventually(t, "the call's end", func() bool { return r.Metric("stagebar.stage.duration", "wire") > 0 })

				cancel()
				_ = res.Body.Close()
				testkit.Equal(t, []int64{r.inFlight(), r.Metric("stagebar.stage.duration", "wire")}, []int64{0, 1})
				testkit.Eventually(t, "the span's end", func() bool {
					testkit.Must(t, r.Exporter.ForceFlush(t.Context()))
					return r.Summary("passes.unfinished") == "0"
				})
				if call := r.calls().Only(t); c.error == "any" {
					call.Want(t, "status", "error")
				} else {
					call.Want(t, "error", c.error)
				}
				testkit.Equal(t, r.Summary("spans"), "2")
			})
		}
	}
}

func TestNoBodyEndsAtTheHeaders(t *testing.T) {
	r := onSocket(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	res, err := r.post(t.Context(), "/", "abc")
	testkit.Must(t, err)
	defer res.Body.Close()
	testkit.Equal(t, r.inFlight(), 0)
	r.calls().Only(t).Want(t, "status", "ok", "bytes_out", "3", "bytes_in", "0", "kind", "http")
}

func TestAnUpgradeEndsTheCallAndStaysWritable(t *testing.T) {
	r := onSocket(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.CopyN(conn, buffered, 4)
	})
	res, err := r.post(t.Context(), "/", "", "Connection", "Upgrade", "Upgrade", "echo")
	testkit.Must(t, err)
	defer res.Body.Close()
	testkit.Equal(t, r.inFlight(), 0)
	_, err = io.WriteString(res.Body.(io.Writer), "ping")
	testkit.Must(t, err)
	echoed, _ := io.ReadAll(res.Body)
	testkit.Equal(t, string(echoed), "ping")
	r.calls().Only(t).Want(t, "status", "ok")
}

func TestFailuresHaveAType(t *testing.T) {
	t.Run("status", func(t *testing.T) {
		r := onSocket(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusTooManyRequests) })
		r.fetch(t.Context(), chatPath, `{"messages":[{"model":"x"}],"model":"m-1"}`)
		r.calls().Only(t).Want(t, "error", "429", "kind", "model", "model", "m-1", "input_tokens", "")
	})
	t.Run("refused", func(t *testing.T) {
		server := httptest.NewServer(nil)
		server.Close()
		r := newRig(t, &http.Transport{}, server.URL)
		if _, err := r.post(t.Context(), "/", ""); err == nil {
			t.Error("a post to a closed port returned no error")
		}
		testkit.Equal(t, r.inFlight(), 0)
		r.calls().Only(t).Want(t, "error", "connection_refused", "first_byte_ms", "")
	})
	t.Run("timeout", func(t *testing.T) {
		r := onSocket(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		r.client.Timeout = 20 * time.Millisecond
		_, err := r.post(t.Context(), "/", "")
		testkit.ErrorIs(t, err, context.DeadlineExceeded)
		testkit.Equal(t, r.inFlight(), 0)
		r.calls().Only(t).Want(t, "error", "timeout")
	})
	t.Run("the base's error is returned as it is", func(t *testing.T) {
		cause := errors.New("mine")
		r := newRig(t, roundTripper(func(*http.Request) (*http.Response, error) { return nil, cause }), "http://stub")
		_, err := r.post(t.Context(), "/", "")
		if got := errors.Unwrap(err); got != cause { //nolint:errorlint // It must not even be wrapped.
			t.Errorf("got error %#v, want %#v", got, cause)
		}
		testkit.Equal(t, r.inFlight(), 0)
	})
	t.Run("panic", func(t *testing.T) {
		r := newRig(t, roundTripper(func(*http.Request) (*http.Response, error) { panic("mine") }), "http://stub")
		defer func() { testkit.Equal(t, []any{recover(), r.inFlight()}, []any{"mine", int64(0)}) }()
		_, _ = r.post(t.Context(), "/", "")
	})
}
