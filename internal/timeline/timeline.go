package timeline

import (
	"strings"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// Timeline is everything that can be computed from a set of spans.
type Timeline struct {
	Start     int64 // Unix nanoseconds
	Spans     int
	Backwards int // spans that end before they start
	Rows      Rows

	Occupancy          Steps
	WirePeak, ToolPeak int

	Nodes []span.Node // parents before their children, siblings by start
	Calls []Call      // by start
	Turns []Turn      // by start

	Unclaimed []Holder // the spans that hold the time in "other", most first
	Gaps      []Gap    // the longest stretches of "other", longest first
}

// Analyze computes the timeline of spans. A span that is given twice counts
// once: the finished copy wins, or else the latest.
func Analyze(spans []*span.Span) *Timeline {
	nodes := span.Arrange(spans)
	t := &Timeline{Spans: len(nodes)}
	t.mendEnds(nodes)
	nodes = adoptProxied(nodes)
	resolveCalls(nodes)
	endAtReply(nodes)
	t.Nodes = nodes
	starts := span.ByStart(nodes)
	if len(starts) > 0 {
		t.Start = starts[0].Key
	}
	t.findTurns()
	t.listCalls(starts)
	sleeps := t.linkRetries()
	var flight sync.WaitGroup
	flight.Go(func() { t.countFlight(starts) })
	t.shareTime(starts, sleeps)
	flight.Wait()
	return t
}

// mendEnds lets a span with no end last as long as its parent.
func (t *Timeline) mendEnds(nodes []span.Node) {
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.Span.End >= n.Start:
		case n.Span.End != 0:
			t.Backwards++
		case n.Up != span.None:
			n.End = max(n.Start, nodes[n.Up].End)
			n.Amend(func(s *span.Span, _ *span.Detail) { s.End = n.End })
		}
	}
}

// Row is one line of pack_graph.csv.
type Row struct {
	Name  string
	Time  time.Duration // whole microseconds, rounded so that the sums hold
	Bytes maybe.Int
	Files maybe.Int
}

// IsPhase reports whether the row is a part of the wire, and so no stage.
func (r Row) IsPhase() bool { return strings.HasPrefix(r.Name, names.Wire.String()+".") }

// Rows are the stages in order, with the wire's phases after the wire.
type Rows []Row

// Get returns the row with that name, or an empty one.
func (rows Rows) Get(name string) Row {
	for _, row := range rows {
		if row.Name == name {
			return row
		}
	}
	return Row{Name: name}
}

// Stage returns the time that a stage owns.
func (rows Rows) Stage(stage names.Stage) time.Duration { return rows.Get(stage.String()).Time }

// Phase returns the time that a phase of the wire owns.
func (rows Rows) Phase(phase names.Phase) time.Duration { return rows.Get(phase.Row()).Time }

// Wall returns the time from the first span's start to the last span's end.
func (rows Rows) Wall() (wall time.Duration) {
	for _, row := range rows {
		if !row.IsPhase() {
			wall += row.Time
		}
	}
	return wall
}

// Active returns the wall time less idling and waiting on a person.
func (rows Rows) Active() time.Duration {
	return rows.Wall() - rows.Stage(names.Idle) - rows.Stage(names.Wait)
}

// Step is a change in the number of calls in flight.
type Step struct {
	At       time.Duration // since the run's start
	InFlight int
}

// Steps is occupancy over time.
type Steps []Step

// Peak returns the most calls in flight at once.
func (steps Steps) Peak() (peak int) {
	for _, step := range steps {
		peak = max(peak, step.InFlight)
	}
	return peak
}

// Mean returns the time-weighted mean over the time when anything was in flight.
func (steps Steps) Mean() float64 {
	var area, busy float64
	for i := 1; i < len(steps); i++ {
		if level := steps[i-1].InFlight; level > 0 {
			length := float64(steps[i].At - steps[i-1].At)
			area += length * float64(level)
			busy += length
		}
	}
	if busy == 0 {
		return 0
	}
	return area / busy
}
