package recorder

import (
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/runfolder"
)

// Encoder says what is kept of each span.
type Encoder struct {
	Settings    map[string]string
	Rules       dialect.Rules
	KeepContent bool // in trace.jsonl; the tables and the report never have it
}

// Encode returns traces as a line of trace.jsonl and as records, and changes them
// on the way. The records are those that a reader of the line would get.
func (e Encoder) Encode(traces ptrace.Traces) (line []byte, records dialect.Batch) {
	e.Rules.Apply(traces)
	if e.KeepContent {
		line = runfolder.Line(traces, e.cleanSettings())
	}
	scrub.Traces(traces)
	if !e.KeepContent {
		line = runfolder.Line(traces, e.cleanSettings())
	}
	return line, dialect.Read(traces)
}

func (e Encoder) cleanSettings() map[string]string {
	settings := make(map[string]string, len(e.Settings))
	for key, value := range e.Settings {
		settings[valid(key)] = redact.Setting(key, valid(value))
	}
	return settings
}
