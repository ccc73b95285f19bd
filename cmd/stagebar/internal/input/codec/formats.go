package codec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

var errNotJSON = errors.New("it is not valid JSON")

// otherSignals are keys of the metrics, logs and profiles that exporters write
// into the same file as their spans.
var otherSignals = []string{
	"resourceMetrics", "resourceLogs", "resourceProfiles", "resource_metrics", "resource_logs",
	"ScopeMetrics", "SeverityText", "severity_number",
}

// decode reads one JSON object, in whichever format its keys show. The caller
// has limited its nesting.
func decode(data []byte) (ptrace.Traces, error) {
	// By far the most bytes come in this form, so it is spared a second pass.
	if bytes.HasPrefix(data, []byte(`{"resourceSpans":`)) {
		return otlpJSON(data)
	}
	traces := ptrace.NewTraces()
	if !gjson.ValidBytes(data) {
		return traces, cmp.Or(findSyntaxError(data), errNotJSON)
	}
	doc := gjson.ParseBytes(data)
	switch {
	case hasAny(doc, "resourceSpans", "resource_spans"):
		return otlpJSON(data)
	case hasAny(doc, "scopeSpans", "scope_spans"): // a dump of one resource's spans
		return otlpJSON(slices.Concat([]byte(`{"resourceSpans":[`), data, []byte(`]}`)))
	case hasAny(doc, "batches"): // Tempo
		return otlpJSON([]byte(`{"resourceSpans":` + doc.Get("batches").Raw + `}`))
	case doc.Get("result").IsObject(): // Jaeger's API v3
		return decode([]byte(doc.Get("result").Raw))
	case doc.Get("trace").IsObject(): // Tempo's API v2
		return decode([]byte(doc.Get("trace").Raw))
	case hasAny(doc, "errors.0.msg", "error.httpCode") && !hasAny(doc, "data.0"):
		return traces, fmt.Errorf("it is an error from Jaeger: %.200q", field(doc, "errors.0.msg", "error.message").Str)
	case hasAny(doc, "data.0.spans"), hasAll(doc, "total", "data") && !hasAny(doc, "data.0"):
		return traces, each(doc.Get("data"), func(trace gjson.Result) error { return jaegerTrace(traces, trace) })
	case hasAny(doc, "spans.0.spanID"):
		return traces, jaegerTrace(traces, doc)
	case hasAll(doc, "SpanContext", "StartTime"):
		return traces, goConsoleSpan(traces, doc)
	case hasAll(doc, "context.span_id", "start_time"):
		return traces, pythonConsoleSpan(traces, doc)
	case !hasAny(doc, "*"), hasAny(doc, otherSignals...):
		return traces, nil
	}
	return traces, foreignJSON(doc)
}

func hasAny(doc gjson.Result, paths ...string) bool { return field(doc, paths...).Exists() }

func hasAll(doc gjson.Result, paths ...string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return !doc.Get(path).Exists() })
}

// field returns the first of the paths that exists.
func field(doc gjson.Result, paths ...string) (value gjson.Result) {
	for _, path := range paths {
		value = doc.Get(path)
		if value.Exists() {
			break
		}
	}
	return value
}

// each visits the objects in an array, which may be missing or null.
func each(array gjson.Result, visit func(gjson.Result) error) error {
	if array.Type == gjson.Null {
		return nil
	}
	for _, element := range array.ForEach {
		if !array.IsArray() || !element.IsObject() {
			return errors.New("a list of objects holds something else")
		}
		if err := visit(element); err != nil {
			return err
		}
	}
	return nil
}

// syntaxError is a fault at an offset in a document.
type syntaxError struct {
	offset int
	cause  error
}

func (e syntaxError) Error() string {
	return fmt.Sprintf("broken JSON at byte %d of the document: %v", e.offset, e.cause)
}

func findSyntaxError(data []byte) error {
	if wrong, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &struct{}{})); ok {
		return syntaxError{min(int(wrong.Offset), len(data)), wrong}
	}
	return nil
}
