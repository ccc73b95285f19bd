package dialect

import (
	"hash/crc32"
	"iter"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// Spans yields every span in traces.
func Spans(traces ptrace.Traces) iter.Seq[ptrace.Span] {
	return func(yield func(ptrace.Span) bool) {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !yield(span) {
						return
					}
				}
			}
		}
	}
}

// Service returns the name of the service that made the spans.
func Service(spans ptrace.ResourceSpans) string {
	if name, ok := spans.Resource().Attributes().Get(string(semconv.ServiceNameKey)); ok {
		return name.AsString()
	}
	return ""
}

// identify returns hashes of the process that sent spans, as far as its resource tells, and
// of its service. A process that nobody has named is a service of its own.
func identify(spans ptrace.ResourceSpans) (sender, service uint16) {
	name := Service(spans)
	parts := []string{name}
	for _, key := range []attribute.Key{
		semconv.TelemetrySDKLanguageKey, semconv.ProcessPIDKey, semconv.ServiceInstanceIDKey,
	} {
		if value, ok := spans.Resource().Attributes().Get(string(key)); ok {
			parts = append(parts, value.AsString())
		}
	}
	identity := strings.Join(parts, "\n")
	if name == "" || strings.HasPrefix(name, "unknown_service") {
		name = identity
	}
	return shortHash(identity), shortHash(name)
}

// Keep removes the other spans from traces.
func Keep(traces ptrace.Traces, wanted func(ptrace.Span) bool) {
	traces.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			scope.Spans().RemoveIf(func(otlp ptrace.Span) bool { return !wanted(otlp) })
			return scope.Spans().Len() == 0
		})
		return resource.ScopeSpans().Len() == 0
	})
}

// HasTimes reports whether a span's start and end, in Unix nanoseconds, are fit to
// measure by. A span may lack its end, and a made-up clock may start at 0.
func HasTimes(start, end int64) bool {
	const year1973, year2116 = 1e17, 1 << 62
	inRange := start >= 0 && start < year2116 && end >= 0 && end < year2116
	return inRange && (start > 0 || end > 0 && end <= year1973)
}

func shortHash(text string) uint16 { return uint16(crc32.ChecksumIEEE([]byte(text))) }
