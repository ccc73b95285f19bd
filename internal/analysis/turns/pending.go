package turns

import (
	"github.com/stagebar/stagebar/internal/model/span"
)

// Pending is the spans of one trace, as far as they have reached a Collector. Spans are
// sent as they end, so the root mostly comes last, and tells that the turn is over.
// The zero value has no spans.
type Pending struct {
	spans   []span.Span
	rootEnd int64 // 0 until the root comes
}

// IsRoot reports whether a span is the finished root of its trace.
func IsRoot(s *span.Span) bool { return s.Parent == 0 && !s.Has(span.Unfinished) }

// Add keeps a copy of a span.
func (p *Pending) Add(s *span.Span) {
	if IsRoot(s) {
		p.rootEnd = max(p.rootEnd, s.Closes())
	}
	p.spans = append(p.spans, *s)
}

// Grow makes room for n more spans. Append alone would double the room, which a Collector
// that holds many short turns cannot afford.
func (p *Pending) Grow(n int) {
	if needed := len(p.spans) + n; needed > cap(p.spans) {
		p.spans = append(make([]span.Span, 0, max(needed, len(p.spans)*5/4)), p.spans...)
	}
}

// Len returns the number of spans.
func (p *Pending) Len() int { return len(p.spans) }

// Spans lists the spans.
func (p *Pending) Spans() []*span.Span { return span.Records{p.spans}.Spans() }

// HasRoot reports whether the root has come.
func (p *Pending) HasRoot() bool { return p.rootEnd != 0 }

// GoesOn reports whether the turn has outlived its root and is still at work: a span has
// ended since, whose parent has not come. Codex's root only hands the prompt over.
//
//	root   |--|
//	loop     |- - - - - - - - ->    still open, so not here yet
//	model      |-----|
func (p *Pending) GoesOn() bool {
	awaited := map[uint64]bool{}
	for i := range p.spans {
		if s := &p.spans[i]; s.End > p.rootEnd && s.Parent != 0 {
			awaited[s.Parent] = true
		}
	}
	for i := range p.spans {
		delete(awaited, p.spans[i].ID)
	}
	return len(awaited) > 0
}
