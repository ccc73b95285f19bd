package dialect

import (
	"encoding/binary"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
)

// Batch is what a set of spans says about its run.
type Batch struct {
	Spans    []span.Span
	Settings map[string]string
}

// Read returns the compact record of each span. They keep nothing of traces alive.
func Read(traces ptrace.Traces) Batch {
	r := reader{
		Batch:  Batch{Spans: make([]span.Span, 0, traces.SpanCount())},
		source: newSource(),
		texts:  map[string]string{},
	}
	for _, resource := range traces.ResourceSpans().All() {
		for name, value := range resource.Resource().Attributes().All() {
			r.noteSetting(name, value)
		}
		r.source.service = Service(resource)
		r.sender, r.service = identify(resource)
		r.version = ""
		if version, found := resource.Resource().Attributes().Get(string(semconv.ServiceVersionKey)); found {
			r.version = version.Str()
		}
		for _, scope := range resource.ScopeSpans().All() {
			r.source.scope = scope.Scope().Name()
			r.source.scopeHash = shortHash(r.source.scope)
			for _, span := range scope.Spans().All() {
				r.read(span)
			}
		}
	}
	return r.Batch
}

type reader struct {
	Batch
	source          source
	sender, service uint16
	version         string // of the service
	record          record
	texts           map[string]string
	details         detailSharer
}

func (r *reader) noteSetting(name string, value pcommon.Value) {
	if setting, ok := strings.CutPrefix(name, names.SettingPrefix); ok {
		if r.Settings == nil {
			r.Settings = map[string]string{}
		}
		r.Settings[setting] = value.AsString()
	}
}

func (r *reader) read(otlp ptrace.Span) {
	src, rec := &r.source, &r.record
	src.name, src.otlp = otlp.Name(), otlp
	clear(src.present)
	for name, value := range otlp.Attributes().All() {
		if k, ok := keys[name]; ok {
			src.present[k], src.values[k] = true, value
		} else {
			r.noteSetting(name, value)
		}
	}
	id, parent := otlp.SpanID(), otlp.ParentSpanID()
	*rec = record{Span: span.Span{
		Trace: span.TraceID(otlp.TraceID()),
		ID:    binary.BigEndian.Uint64(id[:]), Parent: binary.BigEndian.Uint64(parent[:]),
		Start: int64(otlp.StartTimestamp()), End: int64(otlp.EndTimestamp()),
		Name: otlp.Name(), Sender: r.sender, Service: r.service,
	}}
	if otlp.Status().Code() == ptrace.StatusCodeError {
		rec.Flags |= span.Failed
	}
	if rec.End == 0 {
		rec.Flags |= span.Unfinished
	}
	for _, knows := range dialects {
		if knows(src, rec) {
			break
		}
	}
	stagebar(src, rec)
	if rec.Has(span.Prompted) && !rec.Has(span.Logged) {
		rec.Version = r.version
	}
	network(src, rec, otlp.Kind())

	rec.Name = r.intern(rec.Name)
	for _, label := range [...]*string{
		&rec.Model, &rec.Server, &rec.Error, &rec.Command, &rec.Agent, &rec.Conversation, &rec.SubAgentType,
		&rec.Effort, &rec.MissReason, &rec.Project, &rec.Version,
	} {
		*label = r.intern(*label)
	}
	rec.Detail = r.details.detail(rec.Stage, &rec.flatDetail)
	r.Spans = append(r.Spans, rec.Span)
}

// maxText bounds the memory that one name can take.
const maxText = 256

func (r *reader) intern(text string) string {
	if text == "" {
		return ""
	}
	kept, ok := r.texts[text]
	if !ok {
		kept = strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxText)], "\uFFFD"))
		r.texts[text] = kept
	}
	return kept
}
