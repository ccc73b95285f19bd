package runfolder

import (
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// traceOpening is how each line of our trace starts.
const traceOpening = `{"resourceSpans":[{"resource":{"attributes":[{"key":"` + string(names.FormatKey) + `"`

// Line returns traces as a line of trace.jsonl. It first adds the format and the
// settings to each resource in traces, so that any line can be read alone.
func Line(traces ptrace.Traces, settings map[string]string) []byte {
	keys := slices.Sorted(maps.Keys(settings))
	for _, resource := range traces.ResourceSpans().All() {
		attrs := pcommon.NewMap()
		attrs.PutInt(string(names.FormatKey), layout.Format) // first, for traceOpening
		for key, value := range resource.Resource().Attributes().All() {
			value.MoveTo(attrs.PutEmpty(key))
		}
		for _, key := range keys {
			attrs.PutStr(names.SettingPrefix+key, settings[key])
		}
		attrs.MoveTo(resource.Resource().Attributes())
	}
	line, _ := (&ptrace.JSONMarshaler{}).MarshalTraces(traces) // It writes to memory.
	return append(line, '\n')
}

// SinceLine returns the line that opens a run which goes on from an earlier one.
// It has no span, only the time at which that one ended, in Unix nanoseconds.
func SinceLine(since int64) []byte {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().Resource().Attributes().PutInt(string(names.SinceKey), since)
	return Line(traces, nil)
}

// SettingLine returns a line with no span, for a setting that was not known at the start.
func SettingLine(key, value string) []byte {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty()
	return Line(traces, map[string]string{key: value})
}

// ReadResource reads what [Line] and [SinceLine] put on a resource. It refuses a
// later format, and since is 0 for all but a SinceLine.
func ReadResource(resource pcommon.Resource) (since int64, err error) {
	if format, ok := resource.Attributes().Get(string(names.FormatKey)); ok {
		err = CheckFormat(format.Int())
	}
	if value, ok := resource.Attributes().Get(string(names.SinceKey)); ok {
		since = value.Int()
	}
	return since, err
}

// CheckFormat refuses a format that is later than this release.
func CheckFormat(format int64) error {
	if format > layout.Format {
		return fmt.Errorf("the run has format %d, and this stagebar reads up to format %d; install a newer one",
			format, layout.Format)
	}
	return nil
}
