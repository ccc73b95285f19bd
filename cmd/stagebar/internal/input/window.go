package input

import (
	"fmt"
	"math"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// window is the time between --since and --until, in Unix nanoseconds.
type window struct {
	from, to int64

	mu          sync.Mutex
	first, last int64 // of all the spans that it has seen
	cut         bool  // some span lay across an edge
}

// newWindow returns nil if neither end is set.
func newWindow(since, until time.Time) *window {
	if since.IsZero() && until.IsZero() {
		return nil
	}
	// Sub saturates, where UnixNano would wrap around for a far date.
	epoch := time.Unix(0, 0)
	w := &window{from: int64(since.Sub(epoch)), to: math.MaxInt64, first: math.MaxInt64}
	if !until.IsZero() {
		w.to = int64(until.Sub(epoch))
	}
	return w
}

// apply removes the spans outside the window, and cuts those that lie across an
// edge. A request stays whole, since its phases count from its start.
func (w *window) apply(traces ptrace.Traces) {
	if w.holds(traces) {
		return
	}
	records := dialect.Read(traces).Spans
	w.mu.Lock()
	defer w.mu.Unlock()
	dialect.Keep(traces, func(otlp ptrace.Span) bool {
		s := &records[0]
		records = records[1:]
		w.first, w.last = min(w.first, s.Start), max(w.last, s.Closes())
		switch {
		case s.Start >= w.to, s.Start < w.from && s.Closes() <= w.from:
			return false
		case s.Start >= w.from && s.End <= w.to:
		case s.Kind.IsRequest():
			w.cut = true
		default:
			w.cut = true
			otlp.SetStartTimestamp(pcommon.Timestamp(max(s.Start, w.from)))
			otlp.SetEndTimestamp(pcommon.Timestamp(min(s.End, w.to)))
		}
		return true
	})
}

// holds reports whether all the spans lie within the window.
func (w *window) holds(traces ptrace.Traces) bool {
	for s := range dialect.Spans(traces) {
		if start := int64(s.StartTimestamp()); start < w.from || max(start, int64(s.EndTimestamp())) >= w.to {
			return false
		}
	}
	return true
}

// missed returns an error if there were spans, and none of them in the window.
func (w *window) missed() error {
	if w == nil || w.last == 0 {
		return nil
	}
	const layout = "2006-01-02 15:04:05 MST"
	where := "between --since and --until"
	if w.to == math.MaxInt64 {
		where = "after --since"
	}
	return fmt.Errorf("no span lies %s; the input runs from %s to %s",
		where, time.Unix(0, w.first).Format(layout), time.Unix(0, w.last).Format(layout))
}
