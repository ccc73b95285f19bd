package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
	// shutdownGrace is how long an exporter's Shutdown may take to return once its context has ended.
	shutdownGrace = 50 * time.Millisecond
)

// forwarder sends spans on through a bounded queue. The SDK's batcher is not used, since
// it does not say how many spans it drops.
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
		f.lose(1, errQueueFull)
	default:
		f.queue = append(f.queue, span)
		if len(f.queue) == forwardBatch {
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
	f.queue = f.queue[f.sending:]
	if f.sending == 0 && f.idle != nil {
		close(f.idle)
		f.idle = nil
	}
	return spans
}

func (f *forwarder) sent(count int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sending = 0
	if err != nil && !f.closed {
		f.lose(lostOf(count, err), err)
	}
}

// lose is called with the lock held.
func (f *forwarder) lose(spans int, cause error) {
	if spans > 0 {
		f.lost += int64(spans)
		f.cause = cmp.Or(f.cause, cause)
	}
}

// classified is an error of the OTLP exporters that names its error.type.
type classified interface {
	error
	ErrorType() string
}

// lostOf returns how many of the sent spans were lost to err: all of them, unless the collector
// rejected only some. The OTLP exporters do not export the type of that error, so its count is
// read from the end of its text, as in "(3 spans rejected)".
func lostOf(sent int, err error) int {
	partial, ok := errors.AsType[classified](err)
	if !ok || partial.ErrorType() != "rejected" {
		return sent
	}
	text, rejected := partial.Error(), 0
	if _, err := fmt.Sscanf(text[strings.LastIndex(text, "(")+1:], "%d spans rejected", &rejected); err != nil {
		return sent
	}
	return min(sent, rejected)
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
	f.lose(len(f.queue)+f.sending, cmp.Or(late, errors.New("they ended during the shutdown")))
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
	grace, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()
	var err error
	select {
	case err = <-done:
	case <-grace.Done():
	}
	if lost > 0 {
		return fmt.Errorf("stagebar: %s did not reach the collector: %w", words.Count(lost, "span"), cause)
	}
	if ctx.Err() != nil {
		return nil // The exporter ran out of time to shut down, but every span had arrived.
	}
	return err
}

// signal wakes a worker, and does not wait for it.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
