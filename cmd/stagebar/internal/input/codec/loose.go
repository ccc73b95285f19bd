package codec

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// looseOTLP reads a list of resources as real programs write it, where that is
// not quite OTLP/JSON: ids in base64, as protobuf's own JSON has them, names from
// before version 1.0, or a count of dropped items that is -1.
func looseOTLP(resources gjson.Result) (ptrace.Traces, error) {
	traces := ptrace.NewTraces()
	err := each(resources, func(doc gjson.Result) error {
		resource := traces.ResourceSpans().AppendEmpty()
		putKeyValues(resource.Resource().Attributes(), doc.Get("resource.attributes"))
		scopes := field(doc, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
		return each(scopes, func(doc gjson.Result) error { return looseScope(resource.ScopeSpans().AppendEmpty(), doc) })
	})
	if err != nil {
		return ptrace.NewTraces(), fmt.Errorf("it is not valid OTLP/JSON: %w", err)
	}
	return traces, nil
}

func looseScope(into ptrace.ScopeSpans, doc gjson.Result) error {
	scope := field(doc, "scope", "instrumentationLibrary", "instrumentation_library")
	into.Scope().SetName(scope.Get("name").Str)
	into.Scope().SetVersion(scope.Get("version").Str)
	putKeyValues(into.Scope().Attributes(), scope.Get("attributes"))
	return each(doc.Get("spans"), func(doc gjson.Result) error { return looseSpan(into.Spans().AppendEmpty(), doc) })
}

func looseSpan(span ptrace.Span, doc gjson.Result) error {
	span.SetName(doc.Get("name").Str)
	span.SetFlags(uint32(doc.Get("flags").Uint()))
	span.TraceState().FromRaw(field(doc, "traceState", "trace_state").Str)
	span.SetStartTimestamp(nanos(field(doc, "startTimeUnixNano", "start_time_unix_nano")))
	span.SetEndTimestamp(nanos(field(doc, "endTimeUnixNano", "end_time_unix_nano")))
	putKeyValues(span.Attributes(), doc.Get("attributes"))

	// An enumeration is written as its number or as its name.
	kind, code := doc.Get("kind"), doc.Get("status.code")
	span.SetKind(ptrace.SpanKind(kind.Int()))
	setKind(span, strings.TrimPrefix(kind.Str, "SPAN_KIND_"))
	setStatus(span, cmp.Or(strings.TrimPrefix(code.Str, "STATUS_CODE_"), ptrace.StatusCode(code.Int()).String()),
		doc.Get("status.message").Str)

	events := each(doc.Get("events"), func(event gjson.Result) error {
		attrs := addEvent(span, event.Get("name").Str, nanos(field(event, "timeUnixNano", "time_unix_nano")))
		putKeyValues(attrs, event.Get("attributes"))
		return nil
	})
	links := each(doc.Get("links"), func(link gjson.Result) error { return looseLink(span.Links().AppendEmpty(), link) })
	ids := setIDs(span, field(doc, "traceId", "trace_id").Str, field(doc, "spanId", "span_id").Str,
		field(doc, "parentSpanId", "parent_span_id").Str)
	return cmp.Or(ids, events, links)
}

func looseLink(link ptrace.SpanLink, doc gjson.Result) error {
	var trace pcommon.TraceID
	var id pcommon.SpanID
	err := cmp.Or(parseID(trace[:], field(doc, "traceId", "trace_id").Str),
		parseID(id[:], field(doc, "spanId", "span_id").Str))
	link.SetTraceID(trace)
	link.SetSpanID(id)
	putKeyValues(link.Attributes(), doc.Get("attributes"))
	return err
}

// nanos reads a number or a string of digits. Anything else is 0, which is no time.
func nanos(value gjson.Result) pcommon.Timestamp { return pcommon.Timestamp(value.Uint()) }

func putKeyValues(into pcommon.Map, pairs gjson.Result) {
	for _, pair := range pairs.ForEach {
		if hasRoom(into) {
			putAnyValue(into.PutEmpty(pair.Get("key").Str), pair.Get("value"))
		}
	}
}

func putAnyValue(into pcommon.Value, doc gjson.Result) {
	for kind, value := range doc.ForEach {
		switch kind.Str {
		case "stringValue", "string_value":
			into.SetStr(value.String())
		case "intValue", "int_value":
			into.SetInt(value.Int())
		case "doubleValue", "double_value":
			into.SetDouble(value.Float())
		case "boolValue", "bool_value":
			into.SetBool(value.Bool())
		case "bytesValue", "bytes_value":
			data, _ := base64.StdEncoding.DecodeString(value.Str) // No figure depends on bytes.
			into.SetEmptyBytes().FromRaw(data)
		case "kvlistValue", "kvlist_value":
			putKeyValues(into.SetEmptyMap(), value.Get("values"))
		case "arrayValue", "array_value":
			slice := into.SetEmptySlice()
			for _, element := range value.Get("values").ForEach {
				putAnyValue(slice.AppendEmpty(), element)
			}
		}
	}
}
