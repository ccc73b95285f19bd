package exporters_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
)

func forwardTo(t *testing.T, url string, opts ...otlptracehttp.Option) exporters.Option {
	next, err := otlptracehttp.New(t.Context(), append(opts, otlptracehttp.WithEndpointURL(url+"/v1/traces"))...)
	testkit.Must(t, err)
	return exporters.WithForward(next)
}

func TestACollectorThatIsDownCostsNothingLocally(t *testing.T) {
	refused := httptest.NewServer(nil)
	refused.Close()
	unavailable, release := testkit.NewCollector(t), make(chan struct{})
	unavailable.Status.Store(http.StatusServiceUnavailable)
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer hung.Close()
	defer close(release)

	for name, url := range map[string]string{"refused": refused.URL, "503": unavailable.URL, "hung": hung.URL} {
		t.Run(name, func(t *testing.T) {
			said, agent := handled(t), testkit.NewAgent(t, forwardTo(t, url))
			emit(agent.Tracer, 40_000) // more than the queue holds
			testkit.Has(t, fmt.Sprint(agent.Exporter.Shutdown(cancelled())), "40,000 spans did not reach the collector")
			testkit.Equal(t, agent.Summary("[spans,lost]"), `[40000,{"local":0,"forward":40000}]`)
			testkit.Has(t, agent.Text("report.txt"), "Not forwarded: 40,000 spans")
			testkit.Equal(t, len(said()), 1)
		})
	}
}

// slowExporter heeds no context.
type slowExporter struct {
	delay  time.Duration
	before func()
}

func (e slowExporter) Shutdown(context.Context) error { return nil }

func (e slowExporter) ExportSpans(context.Context, []sdktrace.ReadOnlySpan) error {
	time.Sleep(e.delay)
	e.before()
	return nil
}

func TestShutdownWritesFirstAndWaitsOnlyAFewSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var agent *testkit.Agent
		isWritten := func() { testkit.Equal(t, agent.Summary("spans"), "2000") }
		agent = testkit.NewAgent(t, exporters.WithForward(slowExporter{2 * time.Second, isWritten}))
		start := time.Now()
		emit(agent.Tracer, 2000)
		testkit.Equal(t, time.Since(start), 0)
		testkit.Has(t, fmt.Sprint(agent.Exporter.Shutdown(t.Context())), "1,488 spans") // One batch of 512 got through.
		testkit.Equal(t, time.Since(start).Round(time.Second), 3*time.Second)
		testkit.Equal(t, agent.Summary("lost.forward"), "1488")
		time.Sleep(time.Minute)
	})
}

func TestForwardingResumesAndCountsEachRefusal(t *testing.T) {
	said, collector := handled(t), testkit.NewCollector(t)
	agent := testkit.NewAgent(t, forwardTo(t, collector.URL, otlptracehttp.WithRetry(otlptracehttp.RetryConfig{})))
	send := func(n int) {
		emit(agent.Tracer, n)
		testkit.Must(t, agent.Exporter.ForceFlush(t.Context()))
	}
	collector.Status.Store(http.StatusServiceUnavailable)
	send(10)
	collector.Status.Store(0)
	send(7)
	collector.Reject.Store(1)
	send(1)
	testkit.Has(t, fmt.Sprint(agent.Exporter.Shutdown(t.Context())), "11 spans")
	testkit.Equal(t, len(collector.Spans()), 8)
	testkit.Equal(t, agent.Summary("[spans,lost.forward]"), "[18,11]")
	testkit.Equal(t, len(said()), 1)
}

func TestAPartialSuccessLosesOnlyTheRejected(t *testing.T) {
	collector := testkit.NewCollector(t)
	collector.Reject.Store(1)
	agent := testkit.NewAgent(t, forwardTo(t, collector.URL))
	emit(agent.Tracer, 50)
	testkit.Has(t, fmt.Sprint(agent.Exporter.Shutdown(t.Context())), "too old")
	testkit.Equal(t, agent.Summary("lost.forward"), fmt.Sprint(len(collector.Requests())))
}
