package recorder_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAFullRunRollsOnlyWhenAnotherSpanComes(t *testing.T) {
	for spans, want := range map[int][]string{10: {"10"}, 11: {"10", "1"}, 30: {"10", "10", "10"}} {
		r, tracer, run := start(t, recorder.Config{SpanLimit: 10})
		emit(tracer, spans)
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, summaries(run, "spans"), want)
	}
}

func TestReceivedSpansRollBetweenRequestsOnceTheSlackIsUsed(t *testing.T) {
	r, _, run := start(t, recorder.Config{SpanLimit: 100})
	for _, spans := range []int{105, 30, 7} {
		r.AddTraces(received(spans))
	}
	testkit.Equal(t, len(r.Records().Spans()), 7)
	testkit.Must(t, r.Shutdown(t.Context()))
	testkit.Equal(t, summaries(run, "spans"), []string{"135", "7"})
}

func TestEachLossIsCountedInOneRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handled(t)
		down := &stubExporter{exportErr: errors.New("down")}
		r, tracer, run := start(t, recorder.Config{SpanLimit: 10, Forward: []sdktrace.SpanExporter{down}})
		emit(tracer, 10)
		r.NotRecorded(2)
		r.NotForwarded(100)
		advance(time.Second)

		r.AddTraces(received(1)) // This rolls the run, and is not forwarded.
		advance(time.Second)
		emit(tracer, 3)
		r.NotRecorded(5)
		testkit.Has(t, fmt.Sprint(r.Shutdown(t.Context())), "13 spans did not reach the collector")
		testkit.Equal(t, summaries(run, "lost"), []string{`{"local":2,"forward":110}`, `{"local":5,"forward":3}`})
	})
}

func TestEveryRunOfARollHasTheSettingsAndTheNotes(t *testing.T) {
	encoder := recorder.Encoder{Settings: map[string]string{"model": "small"}}
	r, tracer, run := start(t, recorder.Config{Encoder: encoder, SpanLimit: 10})
	r.AddSetting("cache", "warm")
	r.SetNotes("The tree was dirty.")
	emit(tracer, 15)
	testkit.Must(t, r.Shutdown(t.Context()))

	const settings = `{"cache":"warm","model":"small"}`
	testkit.Equal(t, summaries(run, "settings"), []string{settings, settings})
	const rolled = "went on into the next run"
	testkit.Has(t, allRuns(run)[0].Text("report.txt"), "The tree was dirty.", rolled)
	testkit.Has(t, run.Text("report.txt"), "The tree was dirty.")
	testkit.Lacks(t, run.Summary("notes"), rolled)
}
