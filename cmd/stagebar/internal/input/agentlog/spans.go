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
func (o *output) write(t *Turn, trace pcommon.TraceID, parent pcommon.SpanID) *place {
	add := func(name string, id, parent pcommon.SpanID, start, end int64) ptrace.Span {
		span := o.newSpan(t.format.Service)
		span.SetName(name)
		span.SetTraceID(trace)
		span.SetSpanID(id)
		span.SetParentSpanID(parent)
		span.SetStartTimestamp(pcommon.Timestamp(start))
		span.SetEndTimestamp(pcommon.Timestamp(end))
		return span
	}
	p := &place{trace: trace, root: host{id: spanID(t.Key, "turn", 0), start: t.Start, end: t.End}}
	rootName := "turn"
	if t.IsSubAgent {
		rootName = "sub-agent"
	}
	root := add(rootName, p.root.id, parent, t.Start, t.End)
	root.Attributes().PutStr(string(semconv.GenAIConversationIDKey), t.Session)

	for i, r := range t.Replies {
		r.describe(add("chat", spanID(t.Key, "reply", i), p.root.id, r.Start, r.End))
	}
	for i, call := range t.tools {
		id, end := spanID(t.Key, "tool", i), cmp.Or(call.End, t.End)
		call.describe(add(names.SpanTool+" "+call.Name, id, p.root.id, call.Start, end), t.format.Tools.Stage(call.Name))
		if call.Approved > call.Start {
			wait := add("approval", spanID(t.Key, "wait", i), id, call.Start, call.Approved)
			wait.Attributes().PutStr(string(names.StageKey), work.Wait.String())
		}
		if call.AgentID != "" || slices.Contains(t.format.SubAgentTools, call.Name) {
			// A log that is still being written ends before a running sub-agent's does.
			end = cmp.Or(call.End, call.Start+longestLaunch)
			p.tools, p.root.end = append(p.tools, host{id, call.Start, end, call.AgentID}), max(p.root.end, end)
		}
	}
	return p
}

// longestLaunch is how long after its tool was asked for a sub-agent may begin.
const longestLaunch = int64(time.Minute)

func (r *Reply) describe(span ptrace.Span) {
	attrs := span.Attributes()
	span.SetKind(ptrace.SpanKindClient)
	attrs.PutStr(string(semconv.GenAIOperationNameKey), "chat")
	attrs.PutStr(string(names.StageKey), work.Wire.String())
	for figure, value := range r.Each {
		attrs.PutInt(string(figure.Attribute), value)
	}
	if r.Model != "" {
		attrs.PutStr(string(semconv.GenAIRequestModelKey), r.Model)
	}
	if r.Attempt > 0 {
		attrs.PutInt(string(names.AttemptKey), int64(r.Attempt))
	}
	if r.ErrorType != "" {
		attrs.PutStr(string(semconv.ErrorTypeKey), r.ErrorType)
		span.Status().SetCode(ptrace.StatusCodeError)
		return
	}
	asked := attrs.PutEmptySlice(string(names.ToolsAskedKey))
	for _, toolName := range r.Asked {
		asked.AppendEmpty().SetStr(toolName)
	}
}

func (t *Tool) describe(span ptrace.Span, stage work.Stage) {
	attrs := span.Attributes()
	attrs.PutStr(string(semconv.GenAIOperationNameKey), names.SpanTool)
	attrs.PutStr(string(semconv.GenAIToolNameKey), t.Name)
	attrs.PutStr(string(names.StageKey), stage.String())
	if t.End == 0 {
		attrs.PutBool(string(names.UnfinishedKey), true)
	}
	if t.Failed {
		span.Status().SetCode(ptrace.StatusCodeError)
	}
}
