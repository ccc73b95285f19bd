package scrub

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// Traces cleans traces in place. It adds and removes no span.
func Traces(traces ptrace.Traces) {
	c := cleaner{keys: map[string]meaning{}, names: memo{}, labels: memo{}, values: memo{}}
	for _, resource := range traces.ResourceSpans().All() {
		c.attributes(resource.Resource().Attributes())
		for _, scope := range resource.ScopeSpans().All() {
			scope.Scope().SetName(c.labels.get(scope.Scope().Name(), cleanLabel))
			c.attributes(scope.Scope().Attributes())
			for _, span := range scope.Spans().All() {
				c.span(span)
			}
		}
	}
}

// cleaner remembers its verdicts, since the spans of a batch repeat their keys
// and most of their texts.
type cleaner struct {
	keys                  map[string]meaning
	names, labels, values memo
}

type memo map[string]string

func (m memo) get(text string, clean func(string) string) string {
	cleaned, ok := m[text]
	if !ok {
		cleaned = clean(text)
		m[text] = cleaned
	}
	return cleaned
}

func (c cleaner) span(span ptrace.Span) {
	span.SetName(c.names.get(span.Name(), Name))
	c.attributes(span.Attributes())
	keepSampling(span.TraceState())
	// An error's text can quote a URL or the server. Ours is just the error.type.
	if message := span.Status().Message(); message != "" {
		errorType, ok := span.Attributes().Get(string(semconv.ErrorTypeKey))
		if !ok || errorType.Str() != message {
			span.Status().SetMessage("")
		}
	}
	for _, event := range span.Events().All() {
		if isLogMessage(event.Name()) {
			event.SetName(redacted)
		} else {
			event.SetName(c.names.get(event.Name(), Name))
		}
		c.attributes(event.Attributes())
	}
	for _, link := range span.Links().All() {
		keepSampling(link.TraceState())
		c.attributes(link.Attributes())
	}
}

// isLogMessage tells a log line from an event's name. Bridges from a logger put the
// line there. OpenInference alone has a real name with spaces in it.
func isLogMessage(name string) bool {
	return strings.Contains(name, " ") && name != "First Token Stream Event"
}

// keepSampling leaves only OpenTelemetry's own entry in a trace state, which says
// how the span was sampled. A vendor's entry can hold anything.
func keepSampling(state pcommon.TraceState) {
	kept := ""
	for entry := range strings.SplitSeq(state.AsRaw(), ",") {
		if strings.HasPrefix(strings.TrimSpace(entry), "ot=") {
			kept = strings.TrimSpace(entry)
		}
	}
	state.FromRaw(kept)
}

func (c cleaner) attributes(attrs pcommon.Map) {
	attrs.RemoveIf(func(key string, value pcommon.Value) bool {
		m, ok := c.keys[key]
		if !ok {
			m = meaningOf(key)
			c.keys[key] = m
		}
		if isFigure(m, value) {
			return false
		}
		if m.holds == content || m.holds == credential {
			return true
		}
		c.value(m.holds, value)
		return false
	})
}

// maxUsage is the most JSON that a producer needs to write its counts of tokens.
const maxUsage = 1024

// isFigure reports whether a value is a number or a truth, which says nothing
// private even under a key such as "prompt_tokens". Many producers write them as
// strings, and Langfuse writes its usage as one string of JSON.
func isFigure(m meaning, value pcommon.Value) bool {
	switch value.Type() {
	case pcommon.ValueTypeBool, pcommon.ValueTypeEmpty:
		return true
	case pcommon.ValueTypeInt, pcommon.ValueTypeDouble:
		return m.measures || m.holds != credential // A PIN is a number too.
	case pcommon.ValueTypeStr:
		text := value.Str()
		return text == "true" || text == "false" || m.measures && (isNumber(text) || isCounts(text))
	default:
		return false
	}
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// isCounts reports whether text is a JSON object with no string among its values.
func isCounts(text string) bool {
	return len(text) <= maxUsage && strings.HasPrefix(text, "{") && gjson.Valid(text) && !hasString(gjson.Parse(text))
}

func hasString(value gjson.Result) bool {
	if value.Type != gjson.JSON {
		return value.Type == gjson.String
	}
	for _, member := range value.ForEach {
		if hasString(member) {
			return true
		}
	}
	return false
}

func (c cleaner) value(holds holding, value pcommon.Value) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		if cleaned := c.text(holds, value.Str()); cleaned != value.Str() {
			value.SetStr(cleaned)
		}
	case pcommon.ValueTypeBytes: // There is no telling what they hold.
		value.SetStr(redacted)
	case pcommon.ValueTypeMap:
		c.attributes(value.Map())
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			c.value(holds, element)
		}
	default:
	}
}

func (c cleaner) text(holds holding, text string) string {
	switch holds {
	case ours:
		return Credentials(text)
	case label:
		return c.labels.get(text, cleanLabel)
	default:
		return c.values.get(text, cleanValue)
	}
}
