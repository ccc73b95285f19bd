package watch

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// window is how far back the bar and the occupancy reach.
	window = time.Minute
	// history is how many spans are kept even when they are older, for a long turn.
	history = 20_000
	// mostSpans is the most that are kept, open or ended, however fast they come.
	mostSpans = 200_000
)

type spanKey struct {
	trace span.TraceID
	id    uint64
}

// openSpan is the latest copy of a span that has not ended. Its End is when that was made.
type openSpan struct {
	*span.Span
	lastByte int64 // when the latest byte of its reply came, or 0
}

// asking is a model call that has ended, with the names of the tools that it asked for.
type asking struct {
	spanKey
	parent     uint64
	start, end int64
	tools      []string
}

// recent is the end of a run.
type recent struct {
	open  map[spanKey]openSpan
	ended []*span.Span // in the order of their arrival
	// lastAsking is the latest model call that has ended, and lastTool when a tool last began.
	lastAsking  asking
	lastTool    int64
	lastRequest *span.Span // the latest to a model that has ended
	// going has the processes that run, and the terminal while it is held. lastProcess is when a tool's last began.
	going         map[spanKey]*span.Span
	lastProcess   int64
	seesProcesses bool
	// first and last are the earliest and the latest time in any span.
	first, last int64
	// whole is the time from which no span has been dropped or passed over.
	whole   int64
	skipped bool // lines were passed over, and the next will tell until when
	damaged int  // lines that could not be read
	lines   int
}

func newRecent() *recent {
	return &recent{open: map[spanKey]openSpan{}, going: map[spanKey]*span.Span{}}
}

func (r *recent) restart() { *r = *newRecent() }

// skip forgets the open spans, whose ends may be among the lines passed over.
func (r *recent) skip() {
	clear(r.open)
	clear(r.going)
	r.skipped = true
}

func (r *recent) readLine(line []byte) error {
	r.lines++
	traces, err := codec.OTLPJSON(line)
	if err != nil {
		r.damaged++
		return nil
	}
	for _, resource := range traces.ResourceSpans().All() {
		if _, err := runfolder.ReadResource(resource.Resource()); err != nil {
			return err
		}
	}
	scrub.Traces(traces) // The run may have been recorded with its content.
	records := dialect.Read(traces).Spans
	var latest int64
	for i := range records {
		r.add(&records[i])
		latest = max(latest, records[i].End)
	}
	if r.skipped && latest > 0 {
		r.whole, r.skipped = latest, false
	}
	r.readProgress(traces)
	if len(r.ended) > mostSpans+history {
		r.forget(r.last)
	}
	return nil
}

func (r *recent) add(s *span.Span) {
	if s.Has(span.Observation) {
		if r.observe(s); s.Has(span.Unfinished) { // It stands until the pass ends, and may yet prove to be a helper.
			if !s.Has(span.Ongoing) {
				r.ended = append(r.ended, s)
			}
			return
		}
	}
	if s.Kind == work.ModelCall && !s.Has(span.Unfinished) && (r.lastRequest == nil || s.End >= r.lastRequest.End) {
		r.lastRequest = s
	}
	if r.first == 0 || s.Start < r.first {
		r.first = s.Start
	}
	r.last = max(r.last, s.Closes())
	if s.Kind == work.ToolCall {
		r.lastTool = max(r.lastTool, s.Start)
	}
	key := spanKey{s.Trace, s.ID}
	if !s.Has(span.Unfinished) {
		delete(r.open, key)
		r.ended = append(r.ended, s)
	} else if _, known := r.open[key]; known || len(r.open) < mostSpans {
		r.open[key] = openSpan{Span: new(*s)} // A copy, so that it does not keep its whole batch.
	}
}

// readProgress takes the two attributes that only a live view needs, and a record lacks.
func (r *recent) readProgress(traces ptrace.Traces) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, s := range scope.Spans().All() {
				key := spanKey{span.TraceID(s.TraceID()), number(s.SpanID())}
				if open, isOpen := r.open[key]; isOpen {
					open.lastByte = lastByteOf(s)
					r.open[key] = open
				} else if int64(s.StartTimestamp()) > r.lastAsking.start {
					r.readAsking(key, s)
				}
			}
		}
	}
}

func number(id pcommon.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }

func lastByteOf(s ptrace.Span) int64 {
	value, ok := s.Attributes().Get(string(names.LastByteKey))
	if !ok {
		return 0
	}
	return int64(s.StartTimestamp()) + int64(words.FromMillis(value.Double()+float64(value.Int())))
}

func (r *recent) readAsking(key spanKey, s ptrace.Span) {
	value, ok := s.Attributes().Get(string(names.ToolsAskedKey))
	if !ok || value.Type() != pcommon.ValueTypeSlice {
		return
	}
	r.lastAsking = asking{
		spanKey: key, parent: number(s.ParentSpanID()),
		start: int64(s.StartTimestamp()), end: int64(s.EndTimestamp()),
	}
	for _, tool := range value.Slice().All() {
		r.lastAsking.tools = append(r.lastAsking.tools, tool.Str())
	}
}

// allOpen returns the open spans. Seen from outside, a tool gets its span only when the
// next request answers it, so one is made up for what the last reply asked for.
func (r *recent) allOpen() []openSpan {
	open, asked := slices.Collect(maps.Values(r.open)), r.lastAsking
	working := slices.ContainsFunc(open, func(o openSpan) bool { return o.Stage != work.NoStage })
	if working || len(open) == 0 || len(asked.tools) == 0 || r.lastTool >= asked.start {
		return open
	}
	name := strings.Join(slices.Compact(slices.Sorted(slices.Values(asked.tools))), " + ")
	detail := span.NewDetail()
	detail.AskedBy = asked.id
	return append(open, openSpan{Span: &span.Span{
		Trace: asked.trace, ID: ^asked.id, Parent: asked.parent, Start: asked.end, End: asked.end, Name: name,
		Stage: dialect.ToolStage(name), Kind: work.ToolCall, Flags: span.Inferred | span.Unfinished, Detail: detail,
	}})
}

// forget drops the spans that neither the window nor the history needs.
func (r *recent) forget(now int64) {
	drop := 0
	for ; len(r.ended)-drop > history; drop++ {
		s := r.ended[drop]
		if s.Closes() >= now-int64(window) && len(r.ended)-drop <= mostSpans {
			break
		}
		r.whole = max(r.whole, s.Closes())
	}
	r.ended = slices.Delete(r.ended, 0, drop)
}

// spans returns every span that is kept, with the open ones lasting until now.
func (r *recent) spans(now int64) []*span.Span {
	spans := slices.Grow(slices.Clone(r.ended), len(r.open))
	for _, open := range r.allOpen() {
		s := *open.Span
		s.End = max(s.End, now)
		spans = append(spans, &s)
	}
	for _, going := range r.going { // Without the terminal, nothing shows where a person came between two turns.
		s := *going
		s.End = max(s.End, now)
		spans = append(spans, &s)
	}
	return spans
}
