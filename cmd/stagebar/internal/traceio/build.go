package traceio

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// The helpers here build OTLP spans from the formats that pdata does not read.

// newSpan adds a span with a resource and a scope of its own.
func newSpan(traces ptrace.Traces, scopeName string) (resource pcommon.Map, span ptrace.Span) {
	owner := traces.ResourceSpans().AppendEmpty()
	scope := owner.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(scopeName)
	return owner.Resource().Attributes(), scope.Spans().AppendEmpty()
}

func setIDs(span ptrace.Span, traceID, spanID, parentID string) error {
	var trace pcommon.TraceID
	var id, parent pcommon.SpanID
	err := cmp.Or(parseID(trace[:], traceID), parseID(id[:], spanID), parseID(parent[:], parentID))
	span.SetTraceID(trace)
	span.SetSpanID(id)
	span.SetParentSpanID(parent)
	return err
}

func setKind(span ptrace.Span, name string) {
	for kind := ptrace.SpanKindInternal; kind <= ptrace.SpanKindConsumer; kind++ {
		if strings.EqualFold(name, kind.String()) {
			span.SetKind(kind)
		}
	}
}

func setStatus(span ptrace.Span, code, message string) {
	if strings.EqualFold(code, "error") {
		span.Status().SetCode(ptrace.StatusCodeError)
		span.Status().SetMessage(message)
	} else if strings.EqualFold(code, "ok") {
		span.Status().SetCode(ptrace.StatusCodeOk)
	}
}

// timestamp returns 0, which is no time, for what is not RFC 3339 in Unix's range.
func timestamp(text gjson.Result) pcommon.Timestamp {
	t, err := time.Parse(time.RFC3339Nano, text.Str)
	if err != nil || t.Unix() < 0 || t.Unix() > math.MaxInt64/int64(time.Second) {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}

func putObject(into pcommon.Map, object gjson.Result) {
	for key, value := range object.ForEach {
		put(into.PutEmpty(key.Str), value)
	}
}

func put(into pcommon.Value, value gjson.Result) {
	switch {
	case value.IsArray():
		slice := into.SetEmptySlice()
		for _, element := range value.ForEach {
			put(slice.AppendEmpty(), element)
		}
	case value.IsObject():
		putObject(into.SetEmptyMap(), value)
	case value.IsBool():
		into.SetBool(value.Bool())
	case value.Type == gjson.String:
		into.SetStr(value.Str)
	case value.Type != gjson.Number:
	case strings.ContainsAny(value.Raw, ".eE"):
		into.SetDouble(value.Num)
	default:
		into.SetInt(value.Int())
	}
}
