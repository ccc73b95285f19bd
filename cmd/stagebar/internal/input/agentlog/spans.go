package agentlog

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const batchSize = 512 // spans

// output makes spans of turns, and passes them on in batches.
type output struct {
	consume func(ptrace.Traces) error
	err     error // the first that consume returned
	spans   int

	service string // of the batch; empty if there is none
	batch   ptrace.Traces
	slice   ptrace.SpanSlice
	head    *PromptParts // of the last reply in this turn and this batch
}

func (o *output) flush() {
	if o.service != "" && o.err == nil {
		o.err = o.consume(o.batch)
	}
	o.service, o.head = "", nil
}

func (o *output) newSpan(service string) ptrace.Span {
	if service != o.service || o.slice.Len() == batchSize {
		o.flush()
		o.service, o.batch = service, ptrace.NewTraces()
		resource := o.batch.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr(string(semconv.ServiceNameKey), service)
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(names.ScopeLogs)
		o.slice = scope.Spans()
	}
	o.spans++
	return o.slice.AppendEmpty()
}

// writer makes the spans of one turn. Their ids come from the log, so that they are the same
// whenever it is read, and --trace can name a turn.
type writer struct {
	*output
	*Turn
	trace pcommon.TraceID
}

// write takes the key of the turn that t is a part of, if there is one.
func (o *output) write(t *Turn, within string) {
	var parent pcommon.SpanID
	if within != "" {
		parent = spanID("turn", within, 0)
	}
	hash := sha256.Sum256([]byte(cmp.Or(within, t.key)))
	writer{o, t, pcommon.TraceID(hash[:])}.turn(parent)
}

// spanID takes what tells a span from all others of its kind.
func spanID(kind, key string, at int64) (id pcommon.SpanID) {
	hash := xxhash.New()
	_, _ = hash.WriteString(kind) // It cannot fail.
	_, _ = hash.WriteString(key)
	binary.BigEndian.PutUint64(id[:], hash.Sum64()^uint64(at))
	return id
}

func (w writer) add(name string, id, parent pcommon.SpanID, start, end int64) pcommon.Map {
	return w.addSpan(name, id, parent, start, end, 2).Attributes()
}

// addSpan makes room for about that many attributes.
func (w writer) addSpan(name string, id, parent pcommon.SpanID, start, end int64, attributes int) ptrace.Span {
	span := w.newSpan(w.format.Service)
	span.SetName(name)
	span.Attributes().EnsureCapacity(attributes)
	span.SetTraceID(w.trace)
	span.SetSpanID(id)
	span.SetParentSpanID(parent)
	span.SetStartTimestamp(pcommon.Timestamp(start))
	span.SetEndTimestamp(pcommon.Timestamp(end))
	return span
}

func (w writer) turn(parent pcommon.SpanID) {
	root := spanID("turn", w.key, 0)
	w.head = nil
	var attrs pcommon.Map
	if w.SubAgent == nil {
		attrs = w.add(names.SpanTurn, root, parent, w.Start, w.End)
		w.describeSession(attrs, w.Session)
		putCount(attrs, names.NumberKey, w.number)
	} else {
		attrs = w.add("sub-agent", root, parent, w.Start, w.End)
		w.describeSession(attrs, w.SubAgent.Parent)
		attrs.PutStr(string(semconv.GenAIOperationNameKey), "invoke_agent")
		putText(attrs, semconv.GenAIAgentNameKey, w.SubAgent.Type)
	}
	if parent.IsEmpty() {
		attrs.PutBool(string(names.PromptedKey), true)
		putText(attrs, names.ProjectKey, w.project)
		putText(attrs, names.VersionKey, w.Version)
	}
	putCount(attrs, names.UnreadLinesKey, w.skipped)
	for _, r := range w.Replies {
		w.reply(r, root)
	}
	for _, call := range w.Tools {
		w.tool(call, root)
	}
	w.addParts(w.parts, root)
	for _, sub := range w.subAgents {
		if sub.Cost == nil {
			sub.Cost = w.Cost
		}
		writer{w.output, sub, w.trace}.turn(toolID(sub.host))
	}
}

func (w writer) describeSession(attrs pcommon.Map, id string) {
	attrs.PutStr(string(names.AgentKey), w.format.Command)
	attrs.PutStr(string(semconv.GenAIConversationIDKey), id)
}

func putText(attrs pcommon.Map, key attribute.Key, text string) {
	if text != "" {
		attrs.PutStr(string(key), text)
	}
}

func putCount(attrs pcommon.Map, key attribute.Key, count int) {
	if count > 0 {
		attrs.PutInt(string(key), int64(count))
	}
}

func putTrue(attrs pcommon.Map, key attribute.Key, value bool) {
	if value {
		attrs.PutBool(string(key), true)
	}
}

func putMillis(attrs pcommon.Map, key attribute.Key, length time.Duration) {
	if length > 0 {
		attrs.PutInt(string(key), length.Milliseconds())
	}
}

func (w writer) addParts(parts []part, parent pcommon.SpanID) {
	for _, p := range parts {
		id := spanID(p.owner+p.command, string(parent[:]), p.Start)
		attrs := w.add(strings.Trim(p.owner, "()"), id, parent, p.Start, p.End)
		attrs.PutStr(string(names.OwnerKey), p.owner)
		putText(attrs, names.CommandKey, p.command)
	}
}

func replyID(r *Reply) pcommon.SpanID { return spanID("reply"+r.Model, r.Key, r.Start+r.End) }

func (w writer) reply(r *Reply, parent pcommon.SpanID) {
	span := w.addSpan("chat", replyID(r), parent, r.Start, r.End, 20)
	attrs := span.Attributes()
	span.SetKind(ptrace.SpanKindClient)
	attrs.PutStr(string(semconv.GenAIOperationNameKey), "chat")
	attrs.PutStr(string(names.StageKey), work.Wire.String())
	w.describeSession(attrs, w.conversation)
	for figure, value := range r.Each {
		attrs.PutInt(string(figure.Attribute), value)
	}
	putText(attrs, semconv.GenAIRequestModelKey, r.Model)
	putText(attrs, names.PurposeKey, r.Purpose)
	putText(attrs, names.EffortKey, r.Effort)
	putText(attrs, names.PromptMissReasonKey, r.MissReason)
	putText(attrs, semconv.ErrorTypeKey, r.ErrorType)
	putTrue(attrs, names.InterruptedKey, r.Interrupted)
	putMillis(attrs, names.PromptCacheLifeKey, r.CacheLife)
	putCount(attrs, names.AttemptKey, r.Attempt)
	if r.FirstToken > 0 {
		attrs.PutDouble(string(semconv.GenAIResponseTimeToFirstChunkKey), r.FirstToken.Seconds())
	}
	if w.Cost != nil {
		r.Cost = r.Cost.Or(w.Cost(r))
	}
	if r.Cost.Known() {
		attrs.PutDouble(string(names.CostKey), *price.Dollars(r.Cost))
	}
	if r.Prompt != nil {
		r.Prompt.describe(attrs, r.Prompt.Head == w.head)
		w.head = r.Prompt.Head
	}
	if r.ErrorType != "" {
		span.Status().SetCode(ptrace.StatusCodeError)
	} else {
		asked := attrs.PutEmptySlice(string(names.ToolsAskedKey))
		for _, toolName := range r.Asked {
			asked.AppendEmpty().SetStr(toolName)
		}
	}
	if sleep := r.sleep(); sleep.Length() > 0 {
		w.addParts([]part{{Interval: sleep, owner: work.OwnerIdle}}, replyID(r))
	} else {
		putMillis(attrs, names.ThinkingKey, time.Duration(r.Thought))
	}
}

func (p *Prompt) describe(attrs pcommon.Map, hasSameHead bool) {
	attrs.PutInt(string(names.PromptBytesKey), p.Bytes)
	attrs.PutInt(string(names.PromptReusedKey), p.Reused)
	parts, sizes := attrs.PutEmptySlice(string(names.PromptPartsKey)),
		attrs.PutEmptySlice(string(names.PromptPartBytesKey))
	putTrue(attrs, names.PromptSameHeadKey, hasSameHead)
	for _, some := range []*PromptParts{p.Head, &p.Messages} {
		for i := 0; i < len(some.Names) && (some != p.Head || !hasSameHead); i++ {
			if some.Bytes[i] > 0 {
				parts.AppendEmpty().SetStr(some.Names[i])
				sizes.AppendEmpty().SetInt(some.Bytes[i])
			}
		}
	}
	if p.Continues != nil {
		attrs.PutStr(string(names.PromptContinuesKey), replyID(p.Continues).String())
	}
	putText(attrs, names.PromptBreakKey, p.Break)
	putText(attrs, names.PromptBreakToolKey, p.Tool)
	putText(attrs, names.PromptBreakChangeKey, p.Change)
}

func toolID(call *Tool) pcommon.SpanID { return spanID("tool", call.ID, call.Asked) }

func (w writer) tool(call *Tool, parent pcommon.SpanID) {
	whole, parts := w.partsOf(call)
	span := w.addSpan(names.SpanTool+" "+call.Name, toolID(call), parent, whole.Start, whole.End, 4)
	attrs := span.Attributes()
	attrs.PutStr(string(semconv.GenAIOperationNameKey), names.SpanTool)
	attrs.PutStr(string(semconv.GenAIToolNameKey), call.Name)
	attrs.PutStr(string(names.StageKey), w.stageOf(call).String())
	ran := call.Command
	if w.lacksSubAgent(call) {
		ran.Name = work.SubAgentWork
	}
	dialect.PutCommand(attrs, ran)
	putTrue(attrs, names.UnfinishedKey, call.End == 0)
	putTrue(attrs, names.MayHaveWaitedKey, call.doubtful)
	putTrue(attrs, names.UntimedKey, call.isUntimed())
	if call.Failed {
		span.Status().SetCode(ptrace.StatusCodeError)
	}
	w.addParts(parts, toolID(call))
}
