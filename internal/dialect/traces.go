package dialect

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/ptrace"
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
