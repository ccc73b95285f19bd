package recorder_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

// stubExporter notes the size of each batch that it gets.
type stubExporter struct {
	exportErr, shutdownErr error
	release                chan struct{} // if set, each export waits until this is closed

	mu      sync.Mutex
	batches []int
}

func (e *stubExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if e.release != nil {
		select {
		case <-e.release:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.batches = append(e.batches, len(spans))
	return e.exportErr
}

func (e *stubExporter) Shutdown(context.Context) error { return e.shutdownErr }

func (e *stubExporter) got() []int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.batches)
}

func forwardTo(exporters ...sdktrace.SpanExporter) recorder.Config {
	return recorder.Config{Forward: exporters}
}

func TestAFullBatchGoesAtOnceAndTheRestWithinHalfASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := &stubExporter{}
		_, tracer, _ := start(t, forwardTo(next))
		emit(tracer, 512)
		synctest.Wait()
		emit(tracer, 3)
		synctest.Wait()
		testkit.Equal(t, next.got(), []int{512})
		advance(500 * time.Millisecond)
		testkit.Equal(t, next.got(), []int{512, 3})
	})
}

func TestCopiesAndReceivedSpansAreNotForwarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := &stubExporter{}
		r, tracer, run := start(t, forwardTo(next))
		tracer.Start(t.Context(), "open")
		r.AddTraces(received(2))
		advance(time.Minute)
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, next.got(), nil)
		testkit.Equal(t, run.Summary("[spans,lost.forward]"), "[3,0]")
	})
}

func TestAHungExporterDoesNotHoldUpAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handled(t)
		hung, working := &stubExporter{release: make(chan struct{})}, &stubExporter{}
		r, tracer, run := start(t, forwardTo(hung, working))
		emit(tracer, 4)
		advance(time.Second)
		testkit.Equal(t, working.got(), []int{4})
		testkit.Has(t, fmt.Sprint(r.Shutdown(t.Context())), "4 spans did not reach the collector")
		testkit.Equal(t, run.Summary("lost.forward"), "4")

		_, _, localErr := r.Outcome()
		testkit.Equal(t, localErr, nil)
	})
}

func TestAnExportThatHangsIsGivenUpAndTheNextGoesThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		said, next := handled(t), &stubExporter{release: make(chan struct{})}
		r, tracer, run := start(t, forwardTo(next))
		emit(tracer, 4)
		advance(31 * time.Second)
		testkit.Has(t, strings.Join(said(), "\n"), "spans are not reaching the collector")

		close(next.release)
		emit(tracer, 2)
		testkit.ErrorIs(t, r.Shutdown(t.Context()), context.DeadlineExceeded)
		testkit.Equal(t, next.got(), []int{2})
		testkit.Equal(t, run.Summary("[spans,lost.forward]"), "[6,4]")
	})
}

func TestAFlushThatTimesOutLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := &stubExporter{release: make(chan struct{})}
		r, tracer, run := start(t, forwardTo(next))
		emit(tracer, 4)
		began := time.Now()
		testkit.ErrorIs(t, r.ForceFlush(t.Context()), context.DeadlineExceeded)
		testkit.Equal(t, time.Since(began), recorder.CollectorWait)
		testkit.Equal(t, run.Summary("[spans,lost.forward]"), "[4,0]")

		close(next.release)
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, next.got(), []int{4})
	})
}

func TestAFullQueueLosesOnlyWhatDoesNotFit(t *testing.T) {
	const batch, queue = 512, 32_768
	synctest.Test(t, func(t *testing.T) {
		handled(t)
		next := &stubExporter{release: make(chan struct{})}
		r, tracer, run := start(t, forwardTo(next))
		emit(tracer, batch)
		synctest.Wait() // The exporter now holds that batch.
		emit(tracer, queue+7)
		close(next.release)
		testkit.Has(t, fmt.Sprint(r.Shutdown(t.Context())), "7 spans did not reach", "queue for the collector is full")
		testkit.Equal(t, next.got(), slices.Repeat([]int{batch}, 1+queue/batch))
		testkit.Equal(t, run.Summary("lost"), `{"local":0,"forward":7}`)
	})
}

func TestOnlyTheFirstShutdownReturnsTheExportersError(t *testing.T) {
	failure := errors.New("cannot close")
	r, _, _ := start(t, forwardTo(&stubExporter{shutdownErr: failure}))
	testkit.ErrorIs(t, r.Shutdown(t.Context()), failure)
	testkit.Equal(t, r.Shutdown(t.Context()), nil)
}
