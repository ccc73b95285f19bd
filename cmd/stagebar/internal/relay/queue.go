package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
)

// The most that waits for a collector, in requests and in bytes.
const (
	queueLength = 1024
	queueBytes  = 128 << 20
)

type queuedRequest struct {
	request []byte
	spans   int64
}

// Queue sends requests in the background, so that a slow collector never holds
// up the child that made them.
type Queue struct {
	sender   *Sender
	onLost   func(spans int64)
	bytes    atomic.Int64
	cancel   context.CancelFunc
	done     chan struct{}
	told     sync.Once
	mu       sync.Mutex
	closed   bool
	requests chan queuedRequest
}

// NewQueue takes over sender. onLost gets the number of spans in each failure.
func NewQueue(sender *Sender, onLost func(spans int64)) *Queue {
	ctx, cancel := context.WithCancel(context.Background())
	q := &Queue{
		sender: sender, onLost: onLost, cancel: cancel,
		requests: make(chan queuedRequest, queueLength), done: make(chan struct{}),
	}
	go func() {
		defer close(q.done)
		for p := range q.requests {
			q.send(ctx, p)
			q.bytes.Add(-int64(len(p.request)))
		}
	}()
	return q
}

func (q *Queue) send(ctx context.Context, p queuedRequest) {
	defer func() { // A fault of ours must not end the run, and orphan the child.
		if cause := recover(); cause != nil {
			q.lose(p.spans, fmt.Errorf("a fault in stagebar: %v", cause))
		}
	}()
	rejected, err := q.sender.Send(ctx, p.request)
	if err != nil {
		q.lose(p.spans, err)
	} else if rejected.Spans > 0 {
		q.lose(min(rejected.Spans, p.spans), fmt.Errorf("it rejected some: %.200q", rejected.Message))
	}
}

// Add queues a request in protobuf, or drops it if the queue is full.
func (q *Queue) Add(request []byte, spans int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || len(q.requests) == queueLength || q.bytes.Load()+int64(len(request)) > queueBytes {
		q.lose(spans, errors.New("the queue for it is full"))
		return
	}
	q.bytes.Add(int64(len(request)))
	q.requests <- queuedRequest{request, spans}
}

func (q *Queue) lose(spans int64, cause error) {
	q.onLost(spans)
	q.told.Do(func() {
		signal := q.sender.target.Signal
		otel.Handle(fmt.Errorf("stagebar: the command's %s are not reaching the collector: %w", signal, cause))
	})
}

// Close sends what is waiting until ctx ends, and counts the rest as lost.
func (q *Queue) Close(ctx context.Context) {
	q.mu.Lock()
	q.closed = true
	close(q.requests)
	q.mu.Unlock()
	defer context.AfterFunc(ctx, q.cancel)()
	<-q.done
	q.cancel()
	q.sender.Close()
}
