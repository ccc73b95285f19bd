package capture

import (
	"crypto/rand"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/terminal"
	"github.com/stagebar/stagebar/internal/names"
)

// observation is something that was seen of the command from outside, ready to be a span.
type observation struct {
	name       string
	start, end time.Time
	attrs      []attribute.KeyValue
	isOpen     bool
	// rank tells apart those with one name that were first seen in the same look.
	rank int
}

// observations takes what was seen until a time.
func observations(
	stretches []terminal.Stretch, stops []processes.Period, runs []processes.Run, until time.Time,
) (seen []observation) {
	for _, s := range stops {
		seen = append(seen, observation{
			name: names.SpanStopped, start: s.Start, end: s.End, attrs: []attribute.KeyValue{names.StoppedKey.Bool(true)},
		})
	}
	for _, s := range stretches {
		seen = append(seen, observation{
			name: names.SpanTerminal, start: s.Start, end: s.End, isOpen: !s.End.Before(until),
			attrs: []attribute.KeyValue{names.TerminalKey.Bool(true)},
		})
	}
	alike := map[observationKey]int{}
	for _, run := range runs {
		o := observation{
			name: run.Name, start: run.Start, end: run.End, attrs: processAttributes(run), isOpen: !run.End.Before(until),
		}
		if run.Listening {
			o.name, o.attrs = names.SpanListening, []attribute.KeyValue{names.ListeningKey.Bool(true)}
		}
		key := keyOf(o)
		o.rank = alike[key]
		alike[key]++
		seen = append(seen, o)
	}
	return seen
}

// localTraces are spans for the recorder alone. Unlike the tracer's, no collector gets them.
type localTraces struct{ ptrace.Traces }

func newLocalTraces() localTraces {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Scope().SetName(names.Module)
	return localTraces{traces}
}

// add returns a new span below the pass's root.
func (t localTraces) add(pass *pass, o observation) ptrace.Span {
	var id pcommon.SpanID
	_, _ = rand.Read(id[:]) // It never fails.
	span := t.ResourceSpans().At(0).ScopeSpans().At(0).Spans().AppendEmpty()
	span.SetName(o.name)
	span.SetTraceID(pcommon.TraceID(pass.root.TraceID()))
	span.SetParentSpanID(pcommon.SpanID(pass.root.SpanID()))
	span.SetSpanID(id)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(o.start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(o.end))
	for _, attr := range o.attrs {
		_ = span.Attributes().PutEmpty(string(attr.Key)).FromRaw(attr.Value.AsInterface()) // Ours are all plain values.
	}
	return span
}

func processAttributes(run processes.Run) []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		names.ProcessKey.String(run.Name), names.ProcessCPUKey.Float64(float64(run.CPU) / float64(time.Millisecond)),
	}
	if run.Sampled {
		attrs = append(attrs, names.ProcessSampledKey.Bool(true))
	}
	if run.Hook {
		attrs = append(attrs, names.ProcessHookKey.Bool(true))
	}
	if run.Indirect {
		attrs = append(attrs, names.ProcessIndirectKey.Bool(true))
	}
	if run.Helper {
		attrs = append(attrs, names.ProcessHelperKey.Bool(true))
	}
	return attrs
}
