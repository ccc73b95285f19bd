package scrub

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/names"
)

// Traces cleans traces in place. It adds and removes no span.
func Traces(traces ptrace.Traces) {
	// Counts and commands' names lie inside text that is about to go.
	dialect.UnpackUsage(traces)
	dialect.UnpackCommands(traces)
	c := cleaner{shapes: map[string]shape{}, texts: map[judged]string{}}
	for _, resource := range traces.ResourceSpans().All() {
		c.ours = false
		c.attributes(resource.Resource().Attributes())
		for _, scope := range resource.ScopeSpans().All() {
			c.scope(scope)
		}
	}
}

// cleaner remembers its verdicts, since the spans of a batch repeat their keys
// and most of their texts.
type cleaner struct {
	shapes map[string]shape
	texts  map[judged]string
	// ours says that stagebar made the spans of the current scope. Their names are those
	// of programs, or those that the user gave to our API.
	ours bool
}

type judged struct {
	shape shape
	text  string
}

func (c *cleaner) scope(spans ptrace.ScopeSpans) {
	scope := spans.Scope()
	c.ours = false
	scope.SetName(c.text(model, scope.Name())) // A package's path may end as a file's does.
	scope.SetVersion(c.text(name, scope.Version()))
	c.attributes(scope.Attributes())
	c.ours = strings.HasPrefix(scope.Name(), names.Module)
	for _, span := range spans.Spans().All() {
		c.span(span)
	}
}

func (c *cleaner) span(span ptrace.Span) {
	_, hasRoute := span.Attributes().Get(string(semconv.HTTPRouteKey))
	if strings.HasPrefix(span.Name(), "/") && (hasRoute || span.Kind() == ptrace.SpanKindServer) {
		span.SetName(c.text(address, span.Name())) // Elsewhere such a name may be a file's.
	} else {
		span.SetName(c.text(name, span.Name()))
	}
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
			event.SetName(redact.Mark)
		} else {
			event.SetName(c.text(name, event.Name()))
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

func (c *cleaner) attributes(attrs pcommon.Map) {
	attrs.RemoveIf(func(key string, value pcommon.Value) bool {
		s, known := c.shapes[key]
		if !known {
			s = shapeOf(key)
			c.shapes[key] = s
		}
		if s == setting && value.Type() == pcommon.ValueTypeStr {
			value.SetStr(redact.Setting(key, value.Str()))
			return false
		}
		return !c.value(s, value)
	})
}

// value cleans a value, and reports whether it stays.
func (c *cleaner) value(s shape, value pcommon.Value) (stays bool) {
	switch value.Type() {
	case pcommon.ValueTypeBool, pcommon.ValueTypeInt, pcommon.ValueTypeDouble:
		return s != secret
	case pcommon.ValueTypeStr:
		text := value.Str()
		if s == secret || s == unsafe {
			return s == unsafe && (text == "true" || text == "false")
		}
		if cleaned := c.text(s, text); cleaned != text {
			value.SetStr(cleaned)
		}
		return true
	case pcommon.ValueTypeSlice:
		// A list of numbers under an unknown key may be a prompt's tokens, or its embedding.
		stays = s != secret && s != unsafe
		for _, element := range value.Slice().All() {
			stays = stays && c.value(s, element)
		}
		return stays
	default: // There is no telling what bytes or a map hold.
		return false
	}
}

func (c *cleaner) text(s shape, text string) string {
	if c.ours && s == name {
		s = given
	}
	cleaned, known := c.texts[judged{s, text}]
	if !known {
		cleaned = clean(s, text)
		c.texts[judged{s, text}] = cleaned
	}
	return cleaned
}

func clean(s shape, text string) string {
	switch {
	case text == "":
		return ""
	case s == own, s == setting:
		return redact.Credentials(text)
	case s == given:
		return redact.Given(text)
	case s == model:
		return redact.Model(text)
	case s == address:
		return redact.URL(text)
	case s == id && redact.IsID(text), s == instant && isInstant(text), s == name && isListOfNames(text):
		return text
	case s == name:
		return redact.Name(text)
	}
	return redact.Mark
}

// isInstant allows the quotes of JSON, in which some of Langfuse's SDKs write a time.
func isInstant(text string) bool {
	_, err := time.Parse(time.RFC3339Nano, strings.Trim(text, `"`))
	return err == nil
}

// maxList is more text than any list of finish reasons takes.
const maxList = 256

// isListOfNames knows an array that Jaeger has handed back as JSON text: ["stop"].
func isListOfNames(text string) bool {
	if !strings.HasPrefix(text, `["`) || len(text) > maxList || !gjson.Valid(text) {
		return false
	}
	for _, element := range gjson.Parse(text).ForEach {
		if !redact.IsIdentifier(element.Str) {
			return false
		}
	}
	return true
}
