package relay

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// maxRequest keeps well under the 4 MiB that a collector takes over gRPC.
const maxRequest = 1 << 20

// Pusher sends recorded spans in requests of a safe size, and counts the outcome.
type Pusher struct {
	Sender             *Sender
	Accepted, Rejected int64
	Message            string // the collector's, with its first rejection

	pending     *ptrace.Traces
	pendingSize int
}

// Add sends traces, now or with the next. After an error, no more should be added.
func (p *Pusher) Add(ctx context.Context, traces ptrace.Traces) error {
	var sizer ptrace.ProtoMarshaler
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			var into *ptrace.SpanSlice
			for _, span := range scope.Spans().All() {
				if p.pendingSize > maxRequest {
					if err := p.Flush(ctx); err != nil {
						return err
					}
					into = nil
				}
				if into == nil {
					into = p.open(resource, scope)
				}
				p.pendingSize += sizer.SpanSize(span)
				span.MoveTo(into.AppendEmpty())
			}
		}
	}
	return nil
}

// open adds an empty copy of a resource and scope to the pending request.
func (p *Pusher) open(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) *ptrace.SpanSlice {
	if p.pending == nil {
		p.pending = new(ptrace.NewTraces())
	}
	owner := p.pending.ResourceSpans().AppendEmpty()
	owner.SetSchemaUrl(resource.SchemaUrl())
	resource.Resource().CopyTo(owner.Resource())
	into := owner.ScopeSpans().AppendEmpty()
	into.SetSchemaUrl(scope.SchemaUrl())
	scope.Scope().CopyTo(into.Scope())
	p.pendingSize += (&ptrace.ProtoMarshaler{}).ResourceSpansSize(owner)
	return new(into.Spans())
}

// Flush sends what is pending.
func (p *Pusher) Flush(ctx context.Context) error {
	if p.pending == nil {
		return nil
	}
	traces := *p.pending
	p.pending, p.pendingSize = nil, 0
	request, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	if err != nil {
		return err
	}
	rejected, err := p.Sender.Send(ctx, request)
	if err != nil {
		return fmt.Errorf("cannot send to %s: %w", p.Sender.target.URL.Host, err)
	}
	refused := min(max(rejected.Spans, 0), int64(traces.SpanCount()))
	p.Accepted, p.Rejected = p.Accepted+int64(traces.SpanCount())-refused, p.Rejected+refused
	if p.Message == "" {
		p.Message = rejected.Message
	}
	return nil
}
