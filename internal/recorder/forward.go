package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/words"
)

const (
	forwardQueue  = 32_768
	forwardBatch  = 512
	forwardEvery  = 500 * time.Millisecond
	exportTimeout = 30 * time.Second // as in the SDK's batcher
)

// forwarder sends spans on through a bounded queue. The SDK's batcher would do,
// but for dropping spans in silence.
type forwarder struct {
	next    sdktrace.SpanExporter
	wake    chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	closed  bool
	queue   []sdktrace.ReadOnlySpan
	sending int
	lost    int64
	cause   error // the first
	told    bool
	idle    chan struct{} // closed when the queue next runs empty
}

func newForwarder(next sdktrace.SpanExporter) *forwarder {
	ctx, cancel := context.WithCancel(context.Background())
	f := &forwarder{next: next, wake: make(chan struct{}, 1), cancel: cancel, stopped: make(chan struct{})}
	go f.work(ctx)
	return f
}

var errQueueFull = errors.New("the queue for the collector is full")

func (f *forwarder) add(span sdktrace.ReadOnlySpan) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
	case len(f.queue) >= forwardQueue:
		f.lost, f.cause = f.lost+1, cmp.Or(f.cause, errQueueFull)
	default:
		if f.queue = append(f.queue, span); len(f.queue) == forwardBatch {
			signal(f.wake)
		}
	}
}

func (f *forwarder) work(ctx context.Context) {
	defer close(f.stopped)
	ticker := time.NewTicker(forwardEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-f.wake:
		}
		for spans := f.take(); len(spans) > 0; spans = f.take() {
			exportCtx, cancel := context.WithTimeout(ctx, exportTimeout)
			f.sent(len(spans), f.next.ExportSpans(exportCtx, spans))
			cancel()
			clear(spans)
			f.tell()
		}
	}
}

func (f *forwarder) take() []sdktrace.ReadOnlySpan {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sending = min(len(f.queue), forwardBatch)
	spans := f.queue[:f.sending:f.sending]
	if f.queue = f.queue[f.sending:]; f.sending == 0 && f.idle != nil {
		close(f.idle)
		f.idle = nil
	}
	return spans
}

// The OTLP exporters' error for a partial success has an internal type.
var partialSuccess = regexp.MustCompile(`OTLP partial success: (?s:.*) \((\d+) spans rejected\)`)

func (f *forwarder) sent(count int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sending = 0; err == nil || f.closed {
		return
	}
	if match := partialSuccess.FindStringSubmatch(err.Error()); match != nil {
		rejected, _ := strconv.Atoi(match[1]) // On overflow it is the largest int.
		count = min(count, rejected)
	}
	if count > 0 {
		f.lost, f.cause = f.lost+int64(count), cmp.Or(f.cause, err)
	}
}

// tell gives the first loss to the error handler. The report has the total.
func (f *forwarder) tell() {
	f.mu.Lock()
	cause, first := f.cause, f.cause != nil && !f.told
	f.told = f.told || first
	f.mu.Unlock()
	if first {
		otel.Handle(fmt.Errorf("stagebar: spans are not reaching the collector, though the local run has them: %w", cause))
	}
}

func (f *forwarder) counts() (lost, unsent int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return f.lost, 0
	}
	return f.lost, int64(len(f.queue) + f.sending)
}

func (f *forwarder) flush(ctx context.Context) error {
	f.mu.Lock()
	if f.closed || len(f.queue)+f.sending == 0 {
		f.mu.Unlock()
		return nil
	}
	if f.idle == nil {
		f.idle = make(chan struct{})
	}
	idle := f.idle
	f.mu.Unlock()
	signal(f.wake)
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the collector did not answer in time: %w", ctx.Err())
	}
}

// shutdown returns by the end of ctx, even if the exporter ignores its contexts.
func (f *forwarder) shutdown(ctx context.Context) error {
	late := f.flush(ctx)
	f.mu.Lock()
	if unsent := len(f.queue) + f.sending; unsent > 0 {
		f.lost, f.cause = f.lost+int64(unsent), cmp.Or(f.cause, late, errors.New("they ended during the shutdown"))
	}
	f.closed, f.queue = true, nil
	lost, cause := f.lost, f.cause
	f.mu.Unlock()
	f.tell()
	f.cancel()

	done := make(chan error, 1)
	go func() {
		<-f.stopped
		done <- f.next.Shutdown(ctx)
	}()
	// An exporter that heeds its context is gone at once, so give it that moment.
	grace, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(50*time.Millisecond, cancel) })()
	var err error
	select {
	case err = <-done:
	case <-grace.Done():
	}
	if lost > 0 {
		return fmt.Errorf("stagebar: %s did not reach the collector: %w", words.Count(lost, "span"), cause)
	}
	if ctx.Err() != nil {
		return nil // Nothing was lost by it.
	}
	return err
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
