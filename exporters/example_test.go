package exporters_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
)

func printCalls(dir string) {
	calls, err := os.ReadFile(filepath.Join(dir, "calls.csv"))
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(calls)) {
		fmt.Println(strings.Split(line, ",")[:3])
	}
	_ = os.RemoveAll(dir)
}

func ExampleNew() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "stagebar-out")
	// AlwaysRecord keeps the local run whole, whatever the agent's sampler forwards.
	tp := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysRecord(sdktrace.NeverSample())))

	exp, err := exporters.New(dir, exporters.WithSetting("model", "small"))
	if err != nil {
		log.Fatal(err)
	}
	tp.RegisterSpanProcessor(exp)

	_, call := otelocc.Start(ctx, "search", otelocc.WithTracerProvider(tp))
	call.End()
	if err := exp.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	printCalls(dir)
	// Output:
	// [name stage kind]
	// [search tool tool]
}

func ExampleSetup() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "stagebar-out")
	shutdown, err := exporters.Setup(ctx, dir)
	if err != nil {
		log.Fatal(err)
	}

	_, call := otelocc.Start(ctx, "search")
	call.End()
	if err := shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	printCalls(dir)
	// Output:
	// [name stage kind]
	// [search tool tool]
}

// record makes one span in a run with some options, and returns the run's folder.
func record(opts ...exporters.Option) (dir string) {
	ctx := context.Background()
	dir, _ = os.MkdirTemp("", "stagebar-out")
	exp, err := exporters.New(dir, opts...)
	if err != nil {
		log.Fatal(err)
	}
	tp := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(exp))
	_, span := tp.Tracer("agent").Start(ctx, "db.query", trace.WithAttributes(attribute.String("query", "SELECT 1")))
	span.End()
	if err := exp.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	return dir
}

func traceHolds(dir, text string) bool {
	defer os.RemoveAll(dir)
	content, _ := os.ReadFile(filepath.Join(dir, "trace.jsonl"))
	return strings.Contains(string(content), text)
}

// The run is written locally while its spans go to a collector. Setup does this by itself
// where OTEL_EXPORTER_OTLP_ENDPOINT is set.
func ExampleWithForward() {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println("the collector got", r.URL.Path)
	}))
	defer collector.Close()

	otlp, err := otlptracehttp.New(context.Background(), otlptracehttp.WithEndpointURL(collector.URL+"/v1/traces"))
	if err != nil {
		fmt.Println(err)
		return
	}
	dir := record(exporters.WithForward(otlp))
	fmt.Println("recorded too:", traceHolds(dir, "db.query"))
	// Output:
	// the collector got /v1/traces
	// recorded too: true
}

func ExampleWithWriter() {
	var report strings.Builder
	defer os.RemoveAll(record(exporters.WithWriter(&report)))
	fmt.Println(strings.Fields(report.String())[0])
	// Output: wall
}

func ExampleWithStage() {
	printCalls(record(exporters.WithStage("db.*", "tool")))
	// Output:
	// [name stage kind]
	// [db.query tool tool]
}

func ExampleWithContent() {
	fmt.Println(traceHolds(record(), "SELECT"))
	fmt.Println(traceHolds(record(exporters.WithContent()), "SELECT"))
	// Output:
	// false
	// true
}

// A service that runs for weeks bounds its memory by the first option, and its disk by the second.
func ExampleWithSpanLimit() {
	dir := record(exporters.WithSpanLimit(100_000), exporters.WithDiskLimit(1<<30))
	fmt.Println(traceHolds(dir, "db.query"))
	// Output: true
}
