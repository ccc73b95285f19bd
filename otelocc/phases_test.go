package otelocc_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

const ms = time.Millisecond

func TestEachPhaseIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusEarlyHints) // This is not the first byte.
			time.Sleep(40 * ms)
			flush(w, `data: {"choices":[{"delta":{"role":"assistant"}}]}`+"\n\n")
			time.Sleep(50 * ms)
			flush(w, token)
			time.Sleep(60 * ms)
			flush(w, finished+done)
		}))
		dial := base.DialContext
		base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			hooks := httptrace.ContextClientTrace(ctx)
			hooks.DNSStart(httptrace.DNSStartInfo{})
			time.Sleep(10 * ms)
			hooks.ConnectStart(network, address)
			time.Sleep(20 * ms)
			hooks.TLSHandshakeStart()
			hooks.ConnectStart(network, address) // Hooks repeat.
			time.Sleep(30 * ms)
			return dial(ctx, network, address)
		}
		r := newRig(t, base, "http://stub")
		r.fetch(otelocc.ContextWithName(t.Context(), "plan"), chatPath, "{}")

		r.calls().Only(t).Want(t, "name", "plan", "queue_ms", "0.000",
			"first_byte_ms", "100.000", "first_token_ms", "150.000",
			"total_ms", "210.000", "streamed", "true", "attempt", "1", "in_flight", "1", "server", "stub:80", "bytes_out", "2")
		for row, want := range map[string]float64{
			"wire": 210, "wire.dns": 10, "wire.connect": 20, "wire.tls": 30, "wire.first_byte": 40, "wire.first_token": 50,
			"wire.stream": 60, "wire.other": 0,
		} {
			testkit.Equal(t, r.Stage(row), want)
		}
		testkit.Has(t, r.Text("trace.jsonl"), `"name":"wire plan"`, `"name":"POST"`,
			`"name":"first_byte"`, `"name":"first_token"`,
			`time_to_first_chunk","value":{"doubleValue":0.1}`)
	})
}

func TestARealHandshakeAndReuse(t *testing.T) {
	server := httptest.NewTLSServer(mock.New(mock.Config{}))
	defer server.Close()
	r := newRig(t, server.Client().Transport, server.URL)
	r.fetch(t.Context(), "/", `{"delay_s":0}`)
	r.fetch(t.Context(), "/", `{"delay_s":0}`)
	calls := r.calls()
	if calls[0].Number(t, "tls_ms") <= 0 || calls[0].Number(t, "connect_ms") <= 0 {
		t.Errorf("no handshake in %v", calls[0])
	}
	calls[1].Want(t, "tls_ms", "", "connect_ms", "")
	testkit.Has(t, r.Text("trace.jsonl"), `reused","value":{"boolValue":true}`, `reused","value":{"boolValue":false}`)
}

func together(n int, work func()) {
	var all sync.WaitGroup
	for range n {
		all.Go(work)
	}
	all.Wait()
}

func TestTheClientsQueueIsNotFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := testkit.Pipes(t, mock.New(mock.Config{}))
		base.MaxConnsPerHost = 1
		r := newRig(t, base, "http://stub")
		together(4, func() { r.fetch(t.Context(), "/", `{"delay_s":0.1}`) })
		testkit.Equal(t, r.peak(), 1)
		var queued float64
		for _, call := range r.calls() {
			queued += call.Number(t, "queue_ms")
		}
		testkit.Equal(t, queued, 100.0+200+300)
		testkit.Equal(t, r.Summary("occupancy.peak"), "1")
		testkit.Equal(t, r.Stage("wire.queue"), 191.667) // 3/4, 2/3 and 1/2 of 100 ms
	})
}

// net/http hands a connection on before the last Read returns, which only real
// sockets and many tries show.
func TestHandingAConnectionOnIsNoOverlap(t *testing.T) {
	for name, text := range map[string]string{"body": "text", "no body": ""} {
		for _, wrapped := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, text)
				}))
				defer server.Close()
				var base http.RoundTripper = &http.Transport{MaxConnsPerHost: 1}
				if wrapped {
					base = roundTripper(base.RoundTrip)
				}
				r := newRig(t, base, server.URL)
				together(4, func() {
					for range 200 {
						r.fetch(t.Context(), "/", "x")
					}
				})
				testkit.Equal(t, []int64{r.peak(), r.inFlight()}, []int64{1, 0})
				testkit.Equal(t, r.Finish().Summary("occupancy.peak"), "1")
			})
		}
	}
}

// On a busy machine net/http may close a connection instead, and dial for the next call
// before the last one's reader has woken.
func TestDiallingAfterAClosedConnectionIsNoOverlap(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, "text")
	}))
	defer server.Close()
	closed := make(chan struct{}, 2)
	base := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return tellingConn{conn, closed}, err
	}}
	r := newRig(t, roundTripper(func(req *http.Request) (*http.Response, error) {
		res, err := base.RoundTrip(req)
		if err == nil { // The body has been read, and its caller does not know yet.
			text, _ := io.ReadAll(res.Body)
			res.Body = io.NopCloser(bytes.NewReader(text))
		}
		return res, err
	}), server.URL)
	first, err := r.post(t.Context(), "/", "")
	testkit.Must(t, err)
	<-closed
	r.fetch(t.Context(), "/", "")
	_ = first.Body.Close()
	testkit.Equal(t, r.peak(), 1)
	testkit.Equal(t, r.Finish().Summary("occupancy.peak"), "1")
}

type tellingConn struct {
	net.Conn
	closed chan struct{}
}

func (c tellingConn) NetConn() net.Conn { return c.Conn }

func (c tellingConn) Close() error {
	defer func() { c.closed <- struct{}{} }()
	return c.Conn.Close()
}

func TestHTTP2CallsShareAConnectionInFlight(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hold" {
			arrived.Done()
			arrived.Wait()
		}
		flush(w, "text")
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	r := newRig(t, server.Client().Transport, server.URL)
	r.fetch(t.Context(), "/", "")
	together(3, func() { r.fetch(t.Context(), "/hold", "") })
	testkit.Equal(t, r.peak(), 3)
	testkit.Equal(t, r.Finish().Summary("wire.peak"), "3")
}

func TestABaseWithNoHooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, roundTripper(func(*http.Request) (*http.Response, error) {
			time.Sleep(30 * ms)
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("text"))}, nil
		}), "http://stub")
		go func() {
			time.Sleep(10 * ms)
			testkit.Equal(t, r.inFlight(), 2)
		}()
		together(2, func() { testkit.Equal(t, r.fetch(t.Context(), "/", "abc"), "text") })
		testkit.Equal(t, []int64{r.peak(), r.inFlight()}, []int64{2, 0})
		r.calls()[0].Want(t, "queue_ms", "0.000", "first_byte_ms", "30.000", "bytes_in", "4", "bytes_out", "3")
		testkit.Equal(t, r.Stage("wire.first_byte"), 30)
	})
}

func TestEachRedirectIsACall(t *testing.T) {
	r := onSocket(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, chatPath, http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	testkit.Equal(t, r.fetch(t.Context(), "/old", "again"), "again")
	testkit.Equal(t, r.calls().Column("status"), []string{"ok", "ok"})
}

func TestTheSleepBetweenAttemptsIsBackoff(t *testing.T) {
	for name, counts := range map[string][]string{"numbered": {"0", "1", "2"}, "not numbered": {"", "", ""}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				statuses := []int{429, 503, 200}
				r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					time.Sleep(10 * ms)
					w.WriteHeader(statuses[0])
					statuses = statuses[1:]
				})), "http://stub")
				for _, count := range counts {
					r.fetch(t.Context(), chatPath, "{}", "X-Stainless-Retry-Count", count)
					time.Sleep(500 * ms)
				}
				testkit.Equal(t, r.calls().Column("attempt"), []string{"1", "2", "3"})
				testkit.Equal(t, []float64{r.Stage("wire.backoff"), r.Stage("wire"), r.Stage("idle")}, []float64{1000, 1030, 0})
			})
		})
	}
}

func TestAToolOwnsItsPlainRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testkit.Pipes(t, mock.New(mock.Config{FirstToken: 70 * ms})), "http://stub")
		ctx, call := r.tool(t.Context(), "search")
		r.fetch(ctx, "/", `{"delay_s":0.1}`)
		r.fetch(ctx, chatPath, "{}")
		testkit.Equal(t, r.Metric("stagebar.occupancy", "tool"), 1)
		call.SetError(nil)
		call.End()
		call.End()
		testkit.Equal(t, []int64{r.Metric("stagebar.occupancy", "tool"), r.peak()}, []int64{0, 1})
		testkit.Equal(t, r.calls().Column("stage"), []string{"tool", "tool", "wire"})
		testkit.Equal(t, []float64{r.Stage("tool"), r.Stage("wire")}, []float64{100, 70})
		testkit.Equal(t, r.Table("occupancy.csv").Column("in_flight"), []string{"1", "0"})
	})
}

func TestThePeakIsTheSameForTwoReadersAndThenPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readers := []*sdkmetric.ManualReader{sdkmetric.NewManualReader(), sdkmetric.NewManualReader()}
		provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(readers[0]), sdkmetric.WithReader(readers[1]))
		together(8, func() {
			_, call := otelocc.Start(t.Context(), "burst", otelocc.WithMeterProvider(provider))
			time.Sleep(ms)
			call.End()
		})
		for _, want := range []int64{8, 0} {
			time.Sleep(59 * time.Second)
			for _, reader := range readers {
				var metrics metricdata.ResourceMetrics
				testkit.Must(t, reader.Collect(t.Context(), &metrics))
				testkit.Equal(t, testkit.MetricIn(metrics, "stagebar.occupancy.peak", "tool"), want)
			}
		}
	})
}

func TestWaitingForAnHTTP2StreamIsQueue(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hold" {
			close(arrived)
			<-release
		}
	}))
	server.EnableHTTP2, server.Config.HTTP2 = true, &http.HTTP2Config{MaxConcurrentStreams: 1}
	server.StartTLS()
	defer server.Close()
	base := server.Client().Transport.(*http.Transport)
	base.HTTP2 = &http.HTTP2Config{StrictMaxConcurrentRequests: true}
	r := newRig(t, base, server.URL)
	r.fetch(t.Context(), "/", "")

	var calls sync.WaitGroup
	calls.Go(func() { r.fetch(t.Context(), "/hold", "") })
	<-arrived
	hasConn := make(chan struct{})
	calls.Go(func() {
		hooks := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { close(hasConn) }}
		r.fetch(httptrace.WithClientTrace(t.Context(), hooks), "/", "")
	})
	<-hasConn
	testkit.Equal(t, r.inFlight(), 1)
	close(release)
	calls.Wait()
}

func TestTheGlobalProviderSetLate(t *testing.T) {
	_, early := otelocc.Start(t.Context(), "early")
	agent := testkit.NewAgent(t)
	otel.SetMeterProvider(agent.Metrics)
	defer otel.SetMeterProvider(noop.NewMeterProvider())
	_, late := otelocc.Start(t.Context(), "late")
	early.End()
	late.End()
	testkit.Equal(t, agent.Metric("stagebar.occupancy", "tool"), 0)
	testkit.Equal(t, agent.Metric("stagebar.occupancy.peak", "tool"), 1)
}
