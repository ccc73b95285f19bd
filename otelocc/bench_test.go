package otelocc_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"runtime"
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

// BenchmarkCall times a call on loopback with no instrumentation, with ours, and
// with otelhttp and otelhttptrace, taking turns so that noise hits all three.
func BenchmarkCall(b *testing.B) {
	reply := testkit.Read(b, "testdata", "llama-chat-nonstream.body")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, map[bool]string{true: reply, false: "ok"}[r.URL.Path == chatPath])
	}))
	defer server.Close()
	traces := sdktrace.NewTracerProvider(sdktrace.WithSyncer(tracetest.NewNoopExporter()))
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	b.Run("plain", func(b *testing.B) { compareCost(b, server.URL, traces, metrics) })
	b.Run("model", func(b *testing.B) { compareCost(b, server.URL+chatPath, traces, metrics) })
	b.Run("no-provider", func(b *testing.B) { compareCost(b, server.URL+chatPath, nil, nil) })
}

func compareCost(b *testing.B, url string, traces trace.TracerProvider, metrics metric.MeterProvider) {
	const bare, ours, peer, calls = 0, 1, 2, 100
	base := &http.Transport{}
	defer base.CloseIdleConnections()
	transports := []http.RoundTripper{
		bare: base,
		ours: otelocc.NewTransport(base, otelocc.WithTracerProvider(traces), otelocc.WithMeterProvider(metrics)),
		peer: otelhttp.NewTransport(base, otelhttp.WithTracerProvider(traces), otelhttp.WithMeterProvider(metrics),
			otelhttp.WithClientTrace(func(ctx context.Context) *httptrace.ClientTrace { return otelhttptrace.NewClientTrace(ctx) })),
	}
	var micros, allocations [3]float64
	for b.Loop() {
		for i, transport := range transports {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			start := time.Now()
			for range calls {
				req, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(`{"model":"m"}`))
				res, err := transport.RoundTrip(req)
				testkit.Must(b, err)
				_, _ = io.Copy(io.Discard, res.Body)
				_ = res.Body.Close()
			}
			micros[i] += time.Since(start).Seconds() * 1e6
			runtime.ReadMemStats(&after)
			allocations[i] += float64(after.Mallocs - before.Mallocs)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(micros[ours]/micros[peer], "time/peer")
	b.ReportMetric((allocations[ours]-allocations[bare])/(allocations[peer]-allocations[bare]), "allocs/peer")
	b.ReportMetric((micros[ours]-micros[bare])/float64(b.N*calls), "added-µs")
	b.ReportMetric((allocations[ours]-allocations[bare])/float64(b.N*calls), "added-allocs")
}
