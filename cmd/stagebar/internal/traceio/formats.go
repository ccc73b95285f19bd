package traceio

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// decode reads one JSON object, in whichever format its keys show.
func decode(data []byte) (ptrace.Traces, error) {
	// By far the most bytes come in this form, so it is spared a second pass.
	if bytes.HasPrefix(data, []byte(`{"resourceSpans":`)) {
		return DecodeOTLP(data)
	}
	if !gjson.ValidBytes(data) {
		return ptrace.Traces{}, cmp.Or(findSyntaxError(data), errors.New("it is not valid JSON"))
	}
	doc, traces := gjson.ParseBytes(data), ptrace.NewTraces()
	has := func(paths ...string) bool {
		for _, path := range paths {
			if doc.Get(path).Exists() {
				return true
			}
		}
		return false
	}
	switch {
	case has("resourceSpans", "resource_spans"):
		return DecodeOTLP(data)
	case has("batches"): // Tempo
		return DecodeOTLP([]byte(`{"resourceSpans":` + doc.Get("batches").Raw + `}`))
	case doc.Get("result").IsObject(): // Jaeger's API v3
		return decode([]byte(doc.Get("result").Raw))
	case doc.Get("trace").IsObject(): // Tempo's API v2
		return decode([]byte(doc.Get("trace").Raw))
	case has("errors.0.msg") && !has("data.0"):
		return traces, fmt.Errorf("it is an error from Jaeger: %.200q", doc.Get("errors.0.msg").Str)
	case has("data.0.spans"), has("total") && has("data"):
		return traces, each(doc.Get("data"), func(trace gjson.Result) error { return jaegerTrace(traces, trace) })
	case has("spans.0.spanID"):
		return traces, jaegerTrace(traces, doc)
	case has("SpanContext") && has("StartTime"):
		return traces, goConsoleSpan(traces, doc)
	case has("context.span_id") && has("start_time"):
		return traces, pythonConsoleSpan(traces, doc)
	case len(doc.Map()) == 0, has("resourceMetrics", "resourceLogs", "resourceProfiles", "resource_metrics", "resource_logs",
		"ScopeMetrics", "SeverityText", "severity_number"):
		return traces, nil // another signal
	}
	return traces, fmt.Errorf("this JSON is not a trace in OTLP's, Jaeger's or a console exporter's form; its first key is %.40q",
		doc.Get("@keys.0").Str)
}

func each(array gjson.Result, visit func(gjson.Result) error) (err error) {
	if array.IsArray() {
		array.ForEach(func(_, element gjson.Result) bool {
			err = visit(element)
			return err == nil
		})
	}
	return err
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
