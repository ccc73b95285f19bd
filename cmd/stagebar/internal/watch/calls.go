package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// copyLag is how far the trace can be behind a call that is receiving bytes.
const copyLag = 1500 * time.Millisecond

const phaseInferred = "tool (inferred)"

// call is a row of the table of what is open.
type call struct {
	name, phase string
	age         time.Duration
	silence     maybe.Int // nanoseconds since the last byte; unknown before the first
}

// openCalls returns the calls and the stages that are open, the oldest first.
func (r *recent) openCalls(now int64) (calls []call) {
	for _, open := range r.allOpen() {
		n := tree.NewNode(open.Span)
		if open.Stage == work.NoStage {
			continue
		}
		c := call{name: n.Label(), phase: open.phase(), age: time.Duration(max(now, open.End) - open.Start)}
		if open.Kind.IsRequest() {
			c.name, c.silence = n.Callee(), open.silence(now)
		}
		calls = append(calls, c)
	}
	calls = r.explain(calls, now)
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(b.age, a.age), cmp.Compare(a.name, b.name)) })
	return calls
}

// phase returns the one that a request is in: its span has the length of each that is
// over. For anything else it is the stage.
func (o openSpan) phase() string {
	over := func(phase work.Phase) bool { return o.Facts().Phases[phase].Known() }
	switch {
	case o.Has(span.Inferred):
		return phaseInferred
	case o.Kind == work.ToolCall && o.Has(span.Measured) && !over(work.Queue):
		return work.Queue.String()
	case !o.Kind.IsRequest():
		return o.Stage.String()
	case over(work.FirstToken):
		return work.Stream.String()
	case over(work.FirstByte) && o.Kind != work.ModelCall:
		return work.Stream.String()
	case over(work.FirstByte):
		return work.FirstToken.String()
	case over(work.Send):
		return work.FirstByte.String()
	case !o.Has(span.Measured):
		return o.Stage.String() // Another library's span tells no phases.
	case over(work.Queue):
		return "connect or send"
	}
	return work.Queue.String()
}

func (o openSpan) silence(now int64) maybe.Int {
	last := o.lastByte
	for _, phase := range []work.Phase{work.FirstByte, work.FirstToken} {
		if until := o.Facts().Until(phase); until.Known() {
			last = max(last, o.Start+until.N())
		}
	}
	switch {
	case last == 0:
		return maybe.Int{}
	case now-last <= int64(copyLag): // More may have come since the copy was made.
		return maybe.Of(max(o.End-last, 0))
	}
	return maybe.Of(now - last)
}
