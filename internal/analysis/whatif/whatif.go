package whatif

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Change is something that could be different about a run.
type Change struct {
	Scale   map[work.Stage]float64 // factors on the stages' own time
	Owners  map[string]float64     // factors on owners and processes, by name
	Overlap []Group
	Cap     int // the size of the limiter, or 0 to leave it
}

// Prediction is a run with a change.
type Prediction struct {
	Change Change
	Wall   time.Duration
	Saving time.Duration // below 0 if the change costs time
	base   baseline
}

// Predict returns how long the run would take with a change.
func Predict(t *timeline.Timeline, change Change) Prediction {
	return newBaseline(t, change.Overlap).predict(change)
}

// Length returns the time that a change shortens: the wall time or, of sessions that add up, that of their turns.
func Length(t *timeline.Timeline) time.Duration {
	if t.AddsUp {
		return t.Rows.Active() + t.Rows.Stage(work.Wait)
	}
	return t.Rows.Wall()
}

// baseline is a run's graph with no change. That leaves out the spans that only wait for
// others, so a prediction is the real length less the difference from this.
type baseline struct {
	run *timeline.Timeline
	*graph
	length int64
}

func newBaseline(t *timeline.Timeline, groups []Group) baseline {
	b := baseline{run: t, graph: newGraph(t, groups)}
	b.length = b.times(Change{})[b.marks[b.whole()].whole]
	return b
}

func (b baseline) predict(change Change) Prediction {
	saving := time.Duration(b.length - b.times(change)[b.marks[b.whole()].whole]).Round(time.Microsecond)
	saving = min(saving, Length(b.run))
	return Prediction{change, Length(b.run) - saving, saving, b}
}

// times returns when each point comes after a change, from the start of the run.
func (b baseline) times(change Change) []int64 {
	scalings, queues := b.scalings(b.run, change), b.queues
	if change.Cap > 0 {
		queues = queues.withCap(b.run, change.Cap)
	}
	arcs := make([]arc, len(b.edges))
	for i, e := range b.edges {
		arcs[i] = arc{e.from, e.to, scalings[e.owner].of(e.since, e.until), queues.poolOf(e.owner, e.queue),
			b.marks[e.owner].end}
	}
	for _, group := range change.Overlap {
		b.startTogether(group, arcs)
	}
	return longestPaths(b.points, arcs)
}

// Rows returns the stage times of the predicted run.
func (p Prediction) Rows() timeline.Rows {
	b, times := p.base, p.base.times(p.Change)
	var spans []*span.Span
	for i := range b.nodes {
		n, st, m := &b.nodes[i], &b.steps[i], b.marks[i]
		if !st.works {
			continue
		}
		// All go in one trace. They keep what shows a retry, so that its backoff is still wire.
		s := &span.Span{
			ID: uint64(i + 1), Start: b.run.Start + times[m.start], End: b.run.Start + times[m.end], Name: n.Name,
			Detail: n.Detail, Stage: n.Stage, Kind: n.Kind,
			Flags: n.Flags & (span.Failed | span.Measured | span.Inferred | span.Polls),
		}
		if st.parent != b.whole() {
			s.Parent = uint64(st.parent + 1)
		}
		spans = append(spans, s)
	}
	return timeline.Analyze(spans).Rows
}
