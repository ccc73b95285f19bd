package recorder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAShortSpanIsWrittenOnceWithoutAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, tracer, run := start(t, recorder.Config{})
		_, span := tracer.Start(t.Context(), "short")
		advance(450 * time.Millisecond)
		testkit.Equal(t, written(run), 0)
		span.End()
		advance(200 * time.Millisecond)
		testkit.Equal(t, written(run), 1)
		advance(time.Minute)
		testkit.Equal(t, written(run), 1)
		testkit.Lacks(t, run.Text("trace.jsonl"), string(names.UnfinishedKey))
	})
}

func TestAHungSpanIsCopiedLessAndLessOftenButEveryMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tracer, run := start(t, recorder.Config{})
		tracer.Start(t.Context(), "hung")
		advance(time.Second)
		testkit.Equal(t, written(run), 1)
		testkit.Has(t, run.Text("trace.jsonl"), string(names.UnfinishedKey))

		advance(10 * time.Minute)
		early := written(run)
		if early > 40 {
			t.Errorf("the first ten minutes have %d copies, want at most 40", early)
		}
		advance(time.Hour)
		if late := written(run) - early; late < 59 || late > 61 {
			t.Errorf("the next hour has %d copies, want one a minute", late)
		}
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, run.Summary("[spans,wall_ms]"), "[1,4201000]")
	})
}

func TestIdleOpenSpansAreWrittenOnceAndRollNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tracer, run := start(t, recorder.Config{SpanLimit: 1000})
		for range 2000 {
			tracer.Start(t.Context(), "idle", trace.WithAttributes(names.StageKey.String("tool")))
		}
		time.Sleep(25 * time.Second)
		testkit.Equal(t, written(run), 2000)
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, run.Summary("[spans,wall_ms]"), "[2000,25000]")
		_, err := os.Stat(filepath.Join(run.Dir, "earlier"))
		testkit.ErrorIs(t, err, os.ErrNotExist)
	})
}

func TestACallThatMakesProgressIsWrittenWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, tracer, run := start(t, recorder.Config{})
		_, call := tracer.Start(t.Context(), "wire", trace.WithAttributes(names.StageKey.String("wire")))
		time.Sleep(10 * time.Minute)
		for _, lastByte := range []float64{600_000.5, 601_000.5} {
			call.SetAttributes(names.LastByteKey.Float64(lastByte))
			time.Sleep(time.Second)
			synctest.Wait()
			testkit.Has(t, run.Text("trace.jsonl"), fmt.Sprint(lastByte))
		}
	})
}
