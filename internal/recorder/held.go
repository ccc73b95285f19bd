package recorder

import (
	"encoding/binary"
	"slices"
	"sync"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
)

// held has the inferred tools that are not forwarded yet. Behind the proxy, the agent's own
// span of such a tool may still be on its way, and the collector should get only one of the two.
type held struct {
	mu    sync.Mutex
	on    bool
	spans []sdktrace.ReadOnlySpan
}

// take reports whether it has kept the span back.
func (h *held) take(span sdktrace.ReadOnlySpan) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Past the limit, a tool twice is better than a queue that overflows when they are let go.
	if !h.on || len(h.spans) == forwardQueue/2 || !slices.Contains(span.Attributes(), names.InferredKey.Bool(true)) {
		return false
	}
	h.spans = append(h.spans, span)
	return true
}

// HoldInferred keeps inferred tools from the collector until release is called. That forwards
// those which the agent has not timed itself, going by the spans that it is given.
func (r *Recorder) HoldInferred() (release func(spans []*span.Span)) {
	r.held.mu.Lock()
	defer r.held.mu.Unlock()
	r.held.on = len(r.forwarders) > 0
	return r.releaseInferred
}

func (r *Recorder) releaseInferred(spans []*span.Span) {
	r.held.mu.Lock()
	tools := r.held.spans
	r.held.on, r.held.spans = false, nil
	r.held.mu.Unlock()
	if len(tools) == 0 {
		return
	}
	timed := map[uint64]bool{}
	for _, n := range repair.Apply(spans).Nodes {
		if n.Superseded {
			timed[n.ID] = true
		}
	}
	for _, tool := range tools {
		if id := tool.SpanContext().SpanID(); !timed[binary.BigEndian.Uint64(id[:])] {
			r.forward(tool)
		}
	}
}
