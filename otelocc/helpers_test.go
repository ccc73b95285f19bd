package otelocc_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const chatPath = "/v1/chat/completions"

// rig is an agent whose client goes through the transport.
type rig struct {
	*testkit.Agent
	client *http.Client
	url    string
}

func newRig(t *testing.T, base http.RoundTripper, url string, opts ...otelocc.TransportOption) *rig {
	agent := testkit.NewAgent(t)
	opts = append(opts, otelocc.WithTracerProvider(agent.Traces), otelocc.WithMeterProvider(agent.Metrics))
	r := &rig{agent, &http.Client{Transport: otelocc.NewTransport(base, opts...)}, url}
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

// onSocket serves handler on loopback.
func onSocket(t *testing.T, handler http.HandlerFunc, opts ...otelocc.TransportOption) *rig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newRig(t, server.Client().Transport, server.URL, opts...)
}

func (r *rig) post(ctx context.Context, path, body string, header ...string) (*http.Response, error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.url+path, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	return r.client.Do(req)
}

// fetch makes a whole call, and returns its body.
func (r *rig) fetch(ctx context.Context, path, body string, header ...string) string {
	res, err := r.post(ctx, path, body, header...)
	if err != nil {
		r.T.Error(err)
		return ""
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		r.T.Error(err)
	}
	return string(text)
}

func (r *rig) tool(ctx context.Context, name string, opts ...otelocc.Option) (context.Context, *otelocc.Call) {
	opts = append(opts, otelocc.WithTracerProvider(r.Traces), otelocc.WithMeterProvider(r.Metrics))
	return otelocc.Start(ctx, name, opts...)
}

func (r *rig) inFlight() int64 { return r.Metric("stagebar.occupancy", "wire") }
func (r *rig) peak() int64     { return r.Metric("stagebar.occupancy.peak", "wire") }

func (r *rig) calls() testkit.Table { return r.Finish().Table("calls.csv") }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}
