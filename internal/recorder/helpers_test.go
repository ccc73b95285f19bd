package recorder_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// start returns a recorder, a tracer that feeds it, and its folder.
func start(t *testing.T, config recorder.Config) (*recorder.Recorder, trace.Tracer, testkit.Folder) {
	run := testkit.Folder{T: t, Dir: filepath.Join(t.TempDir(), "run")}
	r, err := recorder.New(run.Dir, config)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = r.Shutdown(context.Background()) })
	return r, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r)).Tracer("agent"), run
}

// emit records n spans, each of which is a turn of its own.
func emit(tracer trace.Tracer, n int) {
	for range n {
		_, span := tracer.Start(context.Background(), "step")
		span.End()
	}
}

// received returns n spans as another process would send them.
func received(n int) ptrace.Traces {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for range n {
		span := spans.AppendEmpty()
		span.SetName("received")
		var ids [24]byte
		_, _ = rand.Read(ids[:])
		span.SetTraceID(pcommon.TraceID(ids[:16]))
		span.SetSpanID(pcommon.SpanID(ids[16:]))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Second)))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	}
	return traces
}

// advance moves synctest's clock on, and lets the recorder finish what is then due.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// written counts the spans in the trace, with each copy of an open one.
func written(run testkit.Folder) int {
	run.T.Helper()
	return strings.Count(run.Text("trace.jsonl"), `"spanId"`)
}

// allRuns returns the runs in earlier/, oldest first, and then the current one.
func allRuns(run testkit.Folder) (runs []testkit.Folder) {
	dirs, err := filepath.Glob(filepath.Join(run.Dir, "earlier", "*"))
	testkit.Must(run.T, err)
	for _, dir := range dirs {
		runs = append(runs, testkit.Folder{T: run.T, Dir: dir})
	}
	return append(runs, run)
}

// summaries returns the value at path in the summary of each of allRuns.
func summaries(run testkit.Folder, path string) (values []string) {
	for _, each := range allRuns(run) {
		values = append(values, each.Summary(path))
	}
	return values
}

// handled collects what the OpenTelemetry error handler is told during the test.
func handled(t *testing.T) func() []string {
	var mu sync.Mutex
	var errs []string
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		mu.Lock()
		defer mu.Unlock()
		errs = append(errs, err.Error())
	}))
	t.Cleanup(func() { otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {})) })
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(errs)
	}
}
