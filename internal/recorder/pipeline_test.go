package recorder_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/testkit"
)

// startPipeline forwards to endpoint, unless that is empty.
func startPipeline(t *testing.T, config recorder.Config, endpoint string) (*recorder.Pipeline, testkit.Folder) {
	targets, err := otlpenv.ReadTargets(endpoint)
	testkit.Must(t, err)
	run := testkit.Folder{T: t, Dir: t.TempDir()}
	p, err := recorder.NewPipeline(t.Context(), run.Dir, config, targets)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = p.Shutdown(context.Background()) })
	return p, run
}

func TestSettingsThatNameFilesStayLocal(t *testing.T) {
	collector := testkit.NewCollector(t)
	p, run := startPipeline(t, recorder.Config{Encoder: recorder.Encoder{Settings: map[string]string{
		"model":           "openai/gpt-5",
		"prompt":          "/home/me/LOCAL-prompt.md",
		names.SettingTree: "LOCAL-tree",
		"api_key":         "CANARY",
	}}}, collector.URL)
	p.Recorder.AddSetting("found", "LOCAL-found")
	p.Recorder.AddSetting("database", "postgres://me:CANARY@host/db")
	emit(p.Traces.Tracer("agent"), 1)
	testkit.Must(t, p.Shutdown(t.Context()))

	testkit.Has(t, collector.Text(), "openai/gpt-5")
	testkit.Lacks(t, collector.Text(), "LOCAL", "CANARY")
	for _, name := range []string{"trace.jsonl", "summary.json"} {
		testkit.Has(t, run.Text(name), "openai/gpt-5", "LOCAL-prompt.md", "LOCAL-tree", "LOCAL-found")
		testkit.Lacks(t, run.Text(name), "CANARY")
	}
}

func TestWithSpanIDLetsASpanReplaceItsUnfinishedCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, run := startPipeline(t, recorder.Config{}, "")
		tracer := p.Traces.Tracer("agent")
		ctx, turn := tracer.Start(t.Context(), "turn")
		began, id := time.Now(), trace.SpanID{7}
		advance(time.Second)

		unfinished := received(1)
		early := unfinished.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
		early.SetTraceID(pcommon.TraceID(turn.SpanContext().TraceID()))
		early.SetSpanID(pcommon.SpanID(id))
		early.Attributes().PutBool(string(names.UnfinishedKey), true)
		early.Attributes().PutStr(string(names.StageKey), "tool")
		p.Recorder.AddTraces(unfinished)
		advance(time.Second)

		_, build := tracer.Start(recorder.WithSpanID(ctx, id), "build",
			trace.WithTimestamp(began), trace.WithAttributes(names.StageKey.String("tool")))
		testkit.Equal(t, build.SpanContext().SpanID(), id)
		build.End()
		turn.End()
		testkit.Must(t, p.Shutdown(t.Context()))
		run.Table("calls.csv").Only(t).Want(t, "name", "build", "status", "ok", "total_ms", "2000.000")
	})
}

func TestWithoutAValidSpanIDEachSpanGetsItsOwn(t *testing.T) {
	p, run := startPipeline(t, recorder.Config{}, "")
	tracer := p.Traces.Tracer("agent")
	ctx, turn := tracer.Start(t.Context(), "turn")
	for _, ctx := range []context.Context{ctx, recorder.WithSpanID(ctx, trace.SpanID{})} {
		for range 2 {
			_, span := tracer.Start(ctx, "step")
			span.End()
		}
	}
	turn.End()
	testkit.Must(t, p.Shutdown(t.Context()))
	testkit.Equal(t, run.Summary("spans"), "5") // Spans with one id would count as one.
	testkit.Lacks(t, run.Text("trace.jsonl"), `"spanId":""`)
}
