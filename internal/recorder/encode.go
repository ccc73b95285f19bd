package recorder

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/scrub"
)

// Encoder makes the lines of trace.jsonl.
type Encoder struct {
	Settings    map[string]string
	Rules       dialect.Rules
	KeepContent bool
}

// Encode changes traces to what is to be kept, and returns that as a line and as
// records. The records are read from what is written, so the two cannot differ.
func (e Encoder) Encode(traces ptrace.Traces) (line []byte, records dialect.Batch) {
	e.Rules.Apply(traces)
	if !e.KeepContent {
		scrub.Traces(traces)
	}
	for _, resource := range traces.ResourceSpans().All() {
		// The format comes first, and marks the file as ours.
		attrs := pcommon.NewMap()
		attrs.PutInt(string(names.FormatKey), names.Format)
		for key, value := range resource.Resource().Attributes().All() {
			value.MoveTo(attrs.PutEmpty(key))
		}
		for _, key := range slices.Sorted(maps.Keys(e.Settings)) {
			attrs.PutStr(names.SettingPrefix+valid(key), valid(e.Settings[key]))
		}
		attrs.MoveTo(resource.Resource().Attributes())
	}
	line, _ = (&ptrace.JSONMarshaler{}).MarshalTraces(traces) // It writes to memory.
	return append(line, '\n'), dialect.Read(traces)
}

// SinceLine returns the line that opens a run which goes on from an earlier one.
// It has no span, only the time at which that one ended.
func SinceLine(since int64) []byte {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().Resource().Attributes().PutInt(string(names.SinceKey), since)
	line, _ := Encoder{}.Encode(traces)
	return line
}
