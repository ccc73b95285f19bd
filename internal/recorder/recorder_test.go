package recorder_test

import (
	"fmt"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestRecordsAreTheSpansThatHaveEnded(t *testing.T) {
	r, tracer, _ := start(t, recorder.Config{})
	ctx, _ := tracer.Start(t.Context(), "open")
	_, inner := tracer.Start(ctx, "ended")
	testkit.Must(t, r.ForceFlush(t.Context()))
	inner.End()
	records := r.Records().Spans()
	testkit.Equal(t, len(records), 1)
	testkit.Equal(t, records[0].Name, "ended")
}

func TestRefusedSpansAreLostButNoFailure(t *testing.T) {
	r, _, run := start(t, recorder.Config{})
	r.NotRecorded(3)
	testkit.Must(t, r.Shutdown(t.Context()))
	testkit.Equal(t, run.Summary("lost.local"), "3")
}

func TestKeptContentIsInTheTraceAlone(t *testing.T) {
	r, tracer, run := start(t, recorder.Config{Encoder: recorder.Encoder{
		KeepContent: true, Settings: map[string]string{"db": "postgres://me:CANARY@host/db"},
	}})
	asTool := trace.WithAttributes(names.StageKey.String("tool"))
	_, span := tracer.Start(t.Context(), "GET https://host/?key=CANARY", asTool)
	span.End()
	testkit.Must(t, r.Shutdown(t.Context()))
	testkit.Has(t, run.Text("trace.jsonl"), "key=CANARY")
	testkit.Has(t, run.Text("calls.csv"), "GET https://host/,")
	for _, name := range []string{"calls.csv", "owners.csv", "turns.csv", "report.txt", "summary.json"} {
		testkit.Lacks(t, run.Text(name), "CANARY")
	}
}

type brokenSpan struct{ sdktrace.ReadOnlySpan }

func (brokenSpan) Attributes() []attribute.KeyValue { panic("broken") }

func TestAPanicCostsSpansAndNotTheProcess(t *testing.T) {
	r, _, run := start(t, recorder.Config{})
	r.OnEnd(brokenSpan{tracetest.SpanStub{}.Snapshot()})
	testkit.Has(t, fmt.Sprint(r.Shutdown(t.Context())), "1 span did not reach", "broken")
	testkit.Equal(t, run.Summary("lost.local"), "1")
}
