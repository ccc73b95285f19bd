package testkit

import (
	"context"
	"net"
	"net/http"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/exporters"
)

// Agent is real providers, with stagebar's exporter writing to a temporary folder.
type Agent struct {
	Folder
	Exporter *exporters.Exporter
	Traces   *sdktrace.TracerProvider
	Tracer   trace.Tracer
	Metrics  *sdkmetric.MeterProvider
	reader   *sdkmetric.ManualReader
}

// NewAgent starts an agent, which is shut down when the test ends.
func NewAgent(t testing.TB, opts ...exporters.Option) *Agent {
	t.Helper()
	return NewAgentIn(t, t.TempDir(), opts...)
}

// NewAgentIn is NewAgent with a folder of the caller's.
func NewAgentIn(t testing.TB, dir string, opts ...exporters.Option) *Agent {
	t.Helper()
	exporter, err := exporters.New(dir, opts...)
	Must(t, err)
	t.Cleanup(func() { _ = exporter.Shutdown(context.Background()) })
	a := &Agent{Folder: Folder{t, dir}, Exporter: exporter, reader: sdkmetric.NewManualReader()}
	a.Traces, a.Metrics = sdktrace.NewTracerProvider(), sdkmetric.NewMeterProvider(sdkmetric.WithReader(a.reader))
	a.Traces.RegisterSpanProcessor(exporter)
	a.Tracer = a.Traces.Tracer("agent")
	return a
}

// Finish shuts the exporter down, and returns its folder.
func (a *Agent) Finish() Folder {
	a.T.Helper()
	Must(a.T, a.Exporter.Shutdown(context.Background()))
	return a.Folder
}

// Collect reads the metrics.
func (a *Agent) Collect() (metrics metricdata.ResourceMetrics) {
	Must(a.T, a.reader.Collect(context.Background(), &metrics))
	return metrics
}

// Metric returns a stage's value of a counter or gauge, or its count of a histogram.
func (a *Agent) Metric(name, stage string) int64 { return MetricIn(a.Collect(), name, stage) }

// MetricIn is Metric for any reader's metrics. An empty stage matches points without one.
func MetricIn(metrics metricdata.ResourceMetrics, name, stage string) (total int64) {
	add := func(attrs attribute.Set, n int64) {
		if value, _ := attrs.Value("stagebar.stage"); value.AsString() == stage {
			total += n
		}
	}
	for _, scope := range metrics.ScopeMetrics {
		for _, metric := range scope.Metrics {
			if metric.Name != name {
				continue
			}
			var points []metricdata.DataPoint[int64]
			switch data := metric.Data.(type) {
			case metricdata.Sum[int64]:
				points = data.DataPoints
			case metricdata.Gauge[int64]:
				points = data.DataPoints
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					add(point.Attributes, int64(point.Count))
				}
			case metricdata.Histogram[int64]:
				for _, point := range data.DataPoints {
					add(point.Attributes, point.Sum)
				}
			}
			for _, point := range points {
				add(point.Attributes, point.Value)
			}
		}
	}
	return total
}

// Pipes serves handler in memory, and returns a transport that reaches it. Unlike
// a socket, that works on synctest's clock, where every time is exact.
func Pipes(t testing.TB, handler http.Handler) *http.Transport {
	listener := pipeListener{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		client, served := net.Pipe()
		select {
		case listener.conns <- served:
			return client, nil
		case <-listener.closed:
			return nil, net.ErrClosed
		}
	}}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = server.Close()
	})
	return transport
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l pipeListener) Close() error   { close(l.closed); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
