package codec

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// jaegerTrace reads one trace in the JSON of Jaeger's UI, whose times are in microseconds.
func jaegerTrace(traces ptrace.Traces, trace gjson.Result) error {
	type source struct{ process, scope string }
	processes, scopes := trace.Get("processes").Map(), map[source]ptrace.SpanSlice{}
	return each(trace.Get("spans"), func(doc gjson.Result) error {
		span := ptrace.NewSpan()
		from := source{
			cmp.Or(doc.Get("process").Raw, processes[doc.Get("processID").Str].Raw), jaegerTags(span, doc.Get("tags")),
		}
		span.SetName(doc.Get("operationName").Str)
		start := doc.Get("startTime").Int()
		span.SetStartTimestamp(micros(start))
		span.SetEndTimestamp(micros(start + max(doc.Get("duration").Int(), 0)))
		jaegerLogs(span, doc.Get("logs"))
		if warnings := doc.Get("warnings"); warnings.IsArray() {
			put(span.Attributes().PutEmpty(jaegerWarnings), warnings)
		}
		// The times are checked here, so that a flood of empty spans ends at its first.
		err := cmp.Or(setIDs(span, doc.Get("traceID").Str, doc.Get("spanID").Str, jaegerParent(doc)), CheckTimes(span))

		if into, ok := scopes[from]; ok {
			span.MoveTo(into.AppendEmpty())
			return err
		}
		resource, first := newSpan(traces, from.scope)
		process := gjson.Parse(from.process)
		resource.PutStr(string(semconv.ServiceNameKey), process.Get("serviceName").Str)
		for _, tag := range process.Get("tags").ForEach {
			if tag.IsObject() {
				put(resource.PutEmpty(tag.Get("key").Str), tag.Get("value"))
			}
		}
		span.MoveTo(first)
		scopes[from] = traces.ResourceSpans().At(traces.ResourceSpans().Len() - 1).ScopeSpans().At(0).Spans()
		return err
	})
}

// micros keeps a time that is out of range out of range, where multiplying would wrap it.
func micros(n int64) pcommon.Timestamp { return pcommon.Timestamp(min(uint64(n), 1<<53) * 1000) }

// jaegerTags sets what Jaeger keeps in tags, and returns the scope's name.
func jaegerTags(span ptrace.Span, tags gjson.Result) (scope string) {
	var code, message string
	for _, tag := range tags.ForEach {
		switch key, value := tag.Get("key").Str, tag.Get("value"); key {
		case "span.kind":
			setKind(span, value.Str)
		case "otel.scope.name", "otel.library.name":
			scope = value.Str
		case "otel.status_code":
			code = cmp.Or(code, value.Str)
		case "otel.status_description":
			message = value.Str
		case "error":
			if value.Bool() {
				code = "error"
			}
		case "":
		default:
			put(span.Attributes().PutEmpty(key), value)
		}
	}
	setStatus(span, code, message)
	return scope
}

// jaegerLogs reads events, which Jaeger keeps as logs with the name in a field.
func jaegerLogs(span ptrace.Span, logs gjson.Result) {
	for _, log := range logs.ForEach {
		fields := log.Get("fields")
		if !fields.IsArray() {
			continue
		}
		attrs := addEvent(span, fields.Get(`#(key=="event").value`).Str, micros(log.Get("timestamp").Int()))
		for _, field := range fields.ForEach {
			if key := field.Get("key").Str; key != "event" {
				put(attrs.PutEmpty(key), field.Get("value"))
			}
		}
	}
}

// jaegerParent prefers CHILD_OF to FOLLOWS_FROM, as Jaeger does.
func jaegerParent(doc gjson.Result) string {
	parent := doc.Get("parentSpanID").Str
	for _, reference := range doc.Get("references").ForEach {
		if reference.Get("traceID").Str != doc.Get("traceID").Str {
			continue
		}
		if reference.Get("refType").Str == "CHILD_OF" {
			return reference.Get("spanID").Str
		}
		parent = cmp.Or(parent, reference.Get("spanID").Str)
	}
	return parent
}

// jaegerWarnings is the attribute in which Jaeger says what it has done to a trace.
const jaegerWarnings = "@jaeger@warnings"

// Of its warnings, only the one for a trace over max_trace_size counts spans.
var countsSpans = regexp.MustCompile(`\d+ spans`)

// CutByJaeger reports whether Jaeger has left out some of a trace's spans.
func CutByJaeger(traces ptrace.Traces) bool {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if warnings, found := span.Attributes().Get(jaegerWarnings); found && countsSpans.MatchString(warnings.AsString()) {
					return true
				}
			}
		}
	}
	return false
}
