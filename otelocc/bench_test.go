package otelocc_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/httptrace/otelhttptrace"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// work is calls that are made in turn, over and over.
type work struct {
	path, contentType string
	requests, replies [][]byte
	// With this, the server sends each event once the one before has arrived.
	// Left to itself, it sends them in bursts that differ from run to run.
	arrived chan struct{}
}

// BenchmarkAgentCall times a coding agent's call in each format: about 450 kB go
// out, and 1,000 events come back in one write, which leaves us no time to hide
// in. Each request answers the tool that the reply before it asked for.
func BenchmarkAgentCall(b *testing.B) {
	traces, metrics := providers()
	for _, f := range formats {
		b.Run(f.name, func(b *testing.B) { compareCost(b, agentWork(f), traces, metrics) })
		b.Run(f.name+"-prompts-off", func(b *testing.B) {
			compareCost(b, agentWork(f), traces, metrics, otelocc.WithoutPrompts())
		})
	}
}

// BenchmarkStreamedAgentCall is that call with each event sent by itself, as a model sends them.
func BenchmarkStreamedAgentCall(b *testing.B) {
	traces, metrics := providers()
	w := agentWork(anthropicFormat)
	w.arrived = make(chan struct{}, 1)
	b.Run("prompts-on", func(b *testing.B) { compareCost(b, w, traces, metrics) })
	b.Run("prompts-off", func(b *testing.B) { compareCost(b, w, traces, metrics, otelocc.WithoutPrompts()) })
}

func agentWork(f format) work {
	const source = "func handle(w http.ResponseWriter, r *http.Request) error {\n" +
		"\tif r.URL.Path == \"/\" {\n\t\treturn serveIndex(w, r)\n\t}\n" +
		"\t// Anything else is a file, which may have gone since the index was made.\n\treturn serveFile(w, r, root)\n}\n\n"
	c := talk{system: strings.Repeat("Work carefully, and keep to the style of the code.\n", 330), task: "fix the test"}
	for i := range 24 {
		c.tools = append(c.tools, fmt.Sprint("tool_", i))
	}
	read := func(i int) use { return use{fmt.Sprintf("call_%020d", i), "tool_1", strings.Repeat(source, 16)} }
	w := work{path: f.path, contentType: f.contentType}
	const rounds, calls = 90, 20
	for i := range rounds + calls {
		if i >= rounds {
			w.requests = append(w.requests, []byte(f.requestOf(c)))
			w.replies = append(w.replies, []byte(f.replyOf(1000, read(i))))
		}
		c = c.then(read(i))
	}
	return w
}

// BenchmarkCall times small calls.
func BenchmarkCall(b *testing.B) {
	small := func(path, reply string) work {
		times100 := func(body string) [][]byte { return slices.Repeat([][]byte{[]byte(body)}, 100) }
		return work{path, "application/json", times100(`{"model":"m"}`), times100(reply), nil}
	}
	traces, metrics := providers()
	model := small(chatPath, testkit.Read(b, "testdata", "llama-chat-nonstream.body"))
	b.Run("plain", func(b *testing.B) { compareCost(b, small("/", "ok"), traces, metrics) })
	b.Run("model", func(b *testing.B) { compareCost(b, model, traces, metrics) })
	b.Run("no-provider", func(b *testing.B) { compareCost(b, model, nil, nil) })
}

func providers() (trace.TracerProvider, metric.MeterProvider) {
	return sdktrace.NewTracerProvider(sdktrace.WithSyncer(tracetest.NewNoopExporter())),
		sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
}

// compareCost times work on loopback with no instrumentation, with ours, and with
// otelhttp and otelhttptrace. They take turns, so that noise hits all three.
func compareCost(
	b *testing.B, w work, traces trace.TracerProvider, metrics metric.MeterProvider, opts ...otelocc.TransportOption,
) {
	server := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		i, _ := strconv.Atoi(r.Header.Get("X-Call"))
		res.Header().Set("Content-Type", w.contentType)
		w.reply(res, w.replies[i])
	}))
	defer server.Close()
	const bare, ours, peer = 0, 1, 2
	base := &http.Transport{}
	defer base.CloseIdleConnections()
	transports := []http.RoundTripper{
		bare: base,
		ours: otelocc.NewTransport(base,
			append(opts, otelocc.WithTracerProvider(traces), otelocc.WithMeterProvider(metrics))...),
		peer: otelhttp.NewTransport(base, otelhttp.WithTracerProvider(traces), otelhttp.WithMeterProvider(metrics),
			otelhttp.WithClientTrace(func(ctx context.Context) *httptrace.ClientTrace {
				return otelhttptrace.NewClientTrace(ctx)
			})),
	}
	var micros [3][]float64
	var allocations [3]float64
	for b.Loop() {
		for i, transport := range transports {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			micros[i] = w.do(b, transport, server.URL, micros[i])
			runtime.ReadMemStats(&after)
			allocations[i] += float64(after.Mallocs - before.Mallocs)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(micros[i]))[len(micros[i])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours)/median(peer), "time/peer")
	b.ReportMetric(median(peer), "peer-µs")
	b.ReportMetric((allocations[ours]-allocations[bare])/(allocations[peer]-allocations[bare]), "allocs/peer")
	b.ReportMetric(median(ours)-median(bare), "added-µs")
	b.ReportMetric((allocations[ours]-allocations[bare])/float64(b.N*len(w.requests)), "added-allocs")
	b.ReportMetric(float64(len(w.requests[len(w.requests)/2]))/1000, "request-kB")
}

func (w work) reply(res http.ResponseWriter, body []byte) {
	if w.arrived == nil {
		_, _ = res.Write(body)
		return
	}
	for event := range bytes.SplitAfterSeq(body, []byte("\n\n")) {
		_, _ = res.Write(event)
		res.(http.Flusher).Flush()
		<-w.arrived
	}
}

func (w work) receive(res io.Reader, body []byte) {
	if w.arrived != nil {
		buffer := make([]byte, 4096)
		for event := range bytes.SplitAfterSeq(body, []byte("\n\n")) {
			_, _ = io.ReadFull(res, buffer[:len(event)])
			w.arrived <- struct{}{}
		}
	}
	_, _ = io.Copy(io.Discard, res)
}

// do makes each call, and appends its time to micros.
func (w work) do(b *testing.B, transport http.RoundTripper, url string, micros []float64) []float64 {
	for i, body := range w.requests {
		start := time.Now()
		req, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url+w.path, bytes.NewReader(body))
		req.Header.Set("X-Call", strconv.Itoa(i))
		res, err := transport.RoundTrip(req)
		testkit.Must(b, err)
		w.receive(res.Body, w.replies[i])
		_ = res.Body.Close()
		micros = append(micros, time.Since(start).Seconds()*1e6)
	}
	return micros
}
