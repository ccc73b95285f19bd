package codec

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// goConsoleSpan reads one span from Go's stdouttrace.
func goConsoleSpan(traces ptrace.Traces, doc gjson.Result) error {
	scope := cmp.Or(doc.Get("InstrumentationScope.Name").Str, doc.Get("InstrumentationLibrary.Name").Str)
	resource, span := newSpan(traces, scope)
	putGoAttributes(resource, doc.Get("Resource"))
	putGoAttributes(span.Attributes(), doc.Get("Attributes"))
	span.SetName(doc.Get("Name").Str)
	span.SetKind(ptrace.SpanKind(doc.Get("SpanKind").Int()))
	span.SetStartTimestamp(timestamp(doc.Get("StartTime")))
	span.SetEndTimestamp(timestamp(doc.Get("EndTime")))
	setStatus(span, doc.Get("Status.Code").Str, doc.Get("Status.Description").Str)
	for _, event := range doc.Get("Events").ForEach {
		if event.IsObject() {
			putGoAttributes(addEvent(span, event.Get("Name").Str, timestamp(event.Get("Time"))), event.Get("Attributes"))
		}
	}
	return setIDs(span, doc.Get("SpanContext.TraceID").Str, doc.Get("SpanContext.SpanID").Str,
		doc.Get("Parent.SpanID").Str)
}

// putGoAttributes reads the forms of several versions: an object, a list of
// objects, and a list of {Key, Value: {Type, Value}}.
func putGoAttributes(into pcommon.Map, attrs gjson.Result) {
	if attrs.IsObject() {
		putObject(into, attrs)
	} else if attrs.IsArray() {
		for _, attr := range attrs.ForEach {
			if attr.Get("Value.Type").Exists() {
				put(into.PutEmpty(attr.Get("Key").Str), attr.Get("Value.Value"))
			} else {
				putObject(into, attr)
			}
		}
	}
}

// pythonConsoleSpan reads one span from Python's ConsoleSpanExporter.
func pythonConsoleSpan(traces ptrace.Traces, doc gjson.Result) error {
	resource, span := newSpan(traces, "")
	putObject(resource, doc.Get("resource.attributes"))
	putObject(span.Attributes(), doc.Get("attributes"))
	span.SetName(doc.Get("name").Str)
	setKind(span, strings.TrimPrefix(doc.Get("kind").Str, "SpanKind."))
	span.SetStartTimestamp(timestamp(doc.Get("start_time")))
	span.SetEndTimestamp(timestamp(doc.Get("end_time")))
	setStatus(span, doc.Get("status.status_code").Str, doc.Get("status.description").Str)
	for _, event := range doc.Get("events").ForEach {
		if event.IsObject() {
			putObject(addEvent(span, event.Get("name").Str, timestamp(event.Get("timestamp"))), event.Get("attributes"))
		}
	}
	return setIDs(span, doc.Get("context.trace_id").Str, doc.Get("context.span_id").Str, doc.Get("parent_id").Str)
}
