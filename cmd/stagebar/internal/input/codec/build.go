package codec

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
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

// parseID reads hex, which may lack leading zeros, or base64 in either alphabet.
// Nothing is a zero id.
func parseID(into []byte, text string) error {
	digits := strings.TrimPrefix(text, "0x")
	id, err := hex.DecodeString(strings.Repeat("0", max(2*len(into)-len(digits), 0)) + digits)
	if err != nil {
		id, err = base64.RawStdEncoding.DecodeString(standardBase64.Replace(text))
	}
	if err != nil || len(id) != len(into) {
		return fmt.Errorf("%.40q is not an id of %d bytes", text, len(into))
	}
	copy(into, id)
	return nil
}

var standardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

// addEvent returns the attributes of a new event.
func addEvent(span ptrace.Span, name string, at pcommon.Timestamp) pcommon.Map {
	event := span.Events().AppendEmpty()
	event.SetName(name)
	event.SetTimestamp(at)
	return event.Attributes()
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

// maxAttributes bounds the time to build one map, since adding a key searches all
// that came before. The SDKs keep 128 unless they are told otherwise.
const maxAttributes = 10_000

func hasRoom(attrs pcommon.Map) bool { return attrs.Len() < maxAttributes }

func putObject(into pcommon.Map, object gjson.Result) {
	for key, value := range object.ForEach {
		if object.IsObject() && hasRoom(into) {
			put(into.PutEmpty(key.Str), value)
		}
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
