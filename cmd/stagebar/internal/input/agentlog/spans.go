package agentlog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	scopeName = names.Module + "/agentlog"
	batchSize = 512 // spans
)

// output makes spans of turns, and passes them on in batches.
type output struct {
	consume func(ptrace.Traces) error
	err     error // the first that consume returned
	spans   int

	service string // of the batch; empty if there is none
	batch   ptrace.Traces
	slice   ptrace.SpanSlice
}

func (o *output) flush() {
	if o.service != "" && o.err == nil {
		o.err = o.consume(o.batch)
	}
	o.service = ""
}

func (o *output) newSpan(service string) ptrace.Span {
	if service != o.service || o.slice.Len() == batchSize {
		o.flush()
		o.service, o.batch = service, ptrace.NewTraces()
		resource := o.batch.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr(string(semconv.ServiceNameKey), service)
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(scopeName)
		o.slice = scope.Spans()
	}
	o.spans++
	return o.slice.AppendEmpty()
}

// traceID and spanID derive ids from the log, so that they are the same whenever
// it is read: --trace can then name a turn, and two copies of it count once.
func traceID(key string) pcommon.TraceID {
	hash := sha256.Sum256([]byte(key))
	return pcommon.TraceID(hash[:])
}

func spanID(key, kind string, number int) pcommon.SpanID {
	hash := sha256.Sum256(fmt.Append(nil, key, kind, number))
	return pcommon.SpanID(hash[:])
}

// write makes the spans of a turn, under a parent if it is a sub-agent's.
func (o *output) write(t *turn, trace pcommon.TraceID, parent pcommon.SpanID) *place {
	add := func(name string, id, parent pcommon.SpanID, start, end int64) ptrace.Span {
		span := o.newSpan(t.service)
		span.SetName(name)
		span.SetTraceID(trace)
		span.SetSpanID(id)
		span.SetParentSpanID(parent)
		span.SetStartTimestamp(pcommon.Timestamp(start))
		span.SetEndTimestamp(pcommon.Timestamp(end))
		return span
	}
	p := &place{trace: trace, root: host{id: spanID(t.key, "turn", 0), start: t.start, end: t.end}}
	rootName := "turn"
	if t.isSubAgent {
		rootName = "sub-agent"
	}
	add(rootName, p.root.id, parent, t.start, t.end).Attributes().PutStr(string(semconv.GenAIConversationIDKey), t.session)

	for i, r := range t.replies {
		r.describe(add("chat", spanID(t.key, "reply", i), p.root.id, r.start, r.end))
	}
	for i, call := range t.tools {
		id, end := spanID(t.key, "tool", i), cmp.Or(call.end, t.end)
		call.describe(add(names.SpanTool+" "+call.name, id, p.root.id, call.start, end))
		if call.approved > call.start {
			wait := add("approval", spanID(t.key, "wait", i), id, call.start, call.approved)
			wait.Attributes().PutStr(string(names.StageKey), work.Wait.String())
		}
		if call.agentID != "" || slices.Contains(delegating, call.name) {
			// A log that is still being written ends before a running sub-agent's does.
			end = cmp.Or(call.end, call.start+longestLaunch)
			p.tools, p.root.end = append(p.tools, host{id, call.start, end, call.agentID}), max(p.root.end, end)
		}
	}
	return p
}

// longestLaunch is how long after its tool was asked for a sub-agent may begin.
const longestLaunch = int64(time.Minute)

func (r *reply) describe(span ptrace.Span) {
	attrs := span.Attributes()
	span.SetKind(ptrace.SpanKindClient)
	attrs.PutStr(string(semconv.GenAIOperationNameKey), "chat")
	attrs.PutStr(string(names.StageKey), work.Wire.String())
	for figure, value := range r.Each {
		attrs.PutInt(string(figure.Attribute), value)
	}
	if r.model != "" {
		attrs.PutStr(string(semconv.GenAIRequestModelKey), r.model)
	}
	if r.attempt > 0 {
		attrs.PutInt(string(names.AttemptKey), int64(r.attempt))
	}
	if r.errorType != "" {
		attrs.PutStr(string(semconv.ErrorTypeKey), r.errorType)
		span.Status().SetCode(ptrace.StatusCodeError)
		return
	}
	asked := attrs.PutEmptySlice(string(names.ToolsAskedKey))
	for _, toolName := range r.asked {
		asked.AppendEmpty().SetStr(toolName)
	}
}

func (t *tool) describe(span ptrace.Span) {
	attrs := span.Attributes()
	attrs.PutStr(string(semconv.GenAIOperationNameKey), names.SpanTool)
	attrs.PutStr(string(semconv.GenAIToolNameKey), t.name)
	attrs.PutStr(string(names.StageKey), dialect.ToolStage(t.name).String())
	if t.end == 0 {
		attrs.PutBool(string(names.UnfinishedKey), true)
	}
	if t.failed {
		span.Status().SetCode(ptrace.StatusCodeError)
	}
}
