package recorder

import (
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/names"
)

// toTraces converts the SDK's spans to OTLP, which the SDK does only internally.
// Those that are still open are marked, and end at now.
func toTraces(spans []sdktrace.ReadOnlySpan, now time.Time) ptrace.Traces {
	type source struct {
		resource *resource.Resource
		scope    instrumentation.Scope
	}
	traces := ptrace.NewTraces()
	resources, scopes := map[*resource.Resource]ptrace.ResourceSpans{}, map[source]ptrace.SpanSlice{}
	for _, span := range spans {
		from := source{span.Resource(), span.InstrumentationScope()}
		into, ok := scopes[from]
		if !ok {
			owner, ok := resources[from.resource]
			if !ok {
				owner = traces.ResourceSpans().AppendEmpty()
				owner.SetSchemaUrl(from.resource.SchemaURL())
				putAll(owner.Resource().Attributes(), from.resource.Attributes())
				resources[from.resource] = owner
			}
			scope := owner.ScopeSpans().AppendEmpty()
			scope.SetSchemaUrl(from.scope.SchemaURL)
			scope.Scope().SetName(valid(from.scope.Name))
			scope.Scope().SetVersion(valid(from.scope.Version))
			putAll(scope.Scope().Attributes(), from.scope.Attributes.ToSlice())
			into = scope.Spans()
			scopes[from] = into
		}
		convertSpan(into.AppendEmpty(), span, now)
	}
	return traces
}

func convertSpan(to ptrace.Span, from sdktrace.ReadOnlySpan, now time.Time) {
	// The end is read first. A span that ends while it is being copied then counts as open,
	// and is not taken for finished with some of its attributes missing.
	end := from.EndTime()
	context := from.SpanContext()
	to.SetTraceID(pcommon.TraceID(context.TraceID()))
	to.SetSpanID(pcommon.SpanID(context.SpanID()))
	to.SetParentSpanID(pcommon.SpanID(from.Parent().SpanID()))
	to.SetFlags(uint32(context.TraceFlags()))
	to.TraceState().FromRaw(context.TraceState().String())
	to.SetName(valid(from.Name()))
	to.SetKind(ptrace.SpanKind(from.SpanKind()))
	putAll(to.Attributes(), from.Attributes())
	if end.IsZero() {
		end = now
		to.Attributes().PutBool(string(names.UnfinishedKey), true)
	}
	to.SetStartTimestamp(pcommon.NewTimestampFromTime(from.StartTime()))
	to.SetEndTimestamp(pcommon.NewTimestampFromTime(end))

	switch status := from.Status(); status.Code {
	case codes.Error:
		to.Status().SetCode(ptrace.StatusCodeError)
		to.Status().SetMessage(valid(status.Description))
	case codes.Ok:
		to.Status().SetCode(ptrace.StatusCodeOk)
	case codes.Unset:
	}
	for _, event := range from.Events() {
		e := to.Events().AppendEmpty()
		e.SetName(valid(event.Name))
		e.SetTimestamp(pcommon.NewTimestampFromTime(event.Time))
		putAll(e.Attributes(), event.Attributes)
	}
	for _, link := range from.Links() {
		l := to.Links().AppendEmpty()
		l.SetTraceID(pcommon.TraceID(link.SpanContext.TraceID()))
		l.SetSpanID(pcommon.SpanID(link.SpanContext.SpanID()))
		putAll(l.Attributes(), link.Attributes)
	}
	to.SetDroppedAttributesCount(uint32(from.DroppedAttributes()))
	to.SetDroppedEventsCount(uint32(from.DroppedEvents()))
	to.SetDroppedLinksCount(uint32(from.DroppedLinks()))
}

func putAll(to pcommon.Map, attrs []attribute.KeyValue) {
	to.EnsureCapacity(len(attrs))
	for _, attr := range attrs {
		put(to.PutEmpty(valid(string(attr.Key))), attr.Value)
	}
}

func put(to pcommon.Value, from attribute.Value) {
	switch from.Type() {
	case attribute.BOOL:
		to.SetBool(from.AsBool())
	case attribute.INT64:
		to.SetInt(from.AsInt64())
	case attribute.FLOAT64:
		to.SetDouble(from.AsFloat64())
	case attribute.STRING:
		to.SetStr(valid(from.AsString()))
	case attribute.BYTESLICE:
		to.SetEmptyBytes().FromRaw(from.AsByteSlice())
	case attribute.MAP:
		putAll(to.SetEmptyMap(), from.AsMap())
	case attribute.BOOLSLICE:
		putEach(to, from.AsBoolSlice(), pcommon.Value.SetBool)
	case attribute.INT64SLICE:
		putEach(to, from.AsInt64Slice(), pcommon.Value.SetInt)
	case attribute.FLOAT64SLICE:
		putEach(to, from.AsFloat64Slice(), pcommon.Value.SetDouble)
	case attribute.STRINGSLICE:
		putEach(to, from.AsStringSlice(), func(v pcommon.Value, s string) { v.SetStr(valid(s)) })
	case attribute.SLICE:
		putEach(to, from.AsSlice(), put)
	case attribute.EMPTY:
	}
}

func putEach[T bool | int64 | float64 | string | attribute.Value](
	to pcommon.Value, values []T, set func(pcommon.Value, T),
) {
	slice := to.SetEmptySlice()
	for _, value := range values {
		set(slice.AppendEmpty(), value)
	}
}

// valid replaces bytes that are not UTF-8, which OTLP does not allow in a string.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
