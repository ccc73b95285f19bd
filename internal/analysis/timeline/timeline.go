package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/model/span"
)

// Timeline is everything that can be computed from a set of spans.
type Timeline struct {
	Start, End int64 // Unix nanoseconds
	Spans      int
	Backwards  int // spans that end before they start
	Unrelated  int // spans of programs that the agent ran, which are left out
	Rows       Rows
	Owners     []Owner // by stage, and the largest first within each

	Occupancy          Steps
	WirePeak, ToolPeak int

	Nodes []span.Node // parents before their children, siblings by start
	Calls []Call      // by start
	Turns []Turn      // by start

	// Command is the node around the command of stagebar run, or None.
	Command int32
	// Interactive says that the command held a terminal. A tool that nobody timed
	// may then include a person's approval.
	Interactive  bool
	Processes    []Process // the longest first
	Helpers      []Helper  // by start
	LargeFolders []Folder  // the largest first

	// Chores is the part of "other" in a service's traces that are no turns, such as its
	// health checks. Nobody waits for those, and they are not among the Gaps.
	Chores time.Duration
	Gaps   []Gap // the longest stretches of "other", longest first

	backoffs map[int32]int64 // by the node of a failed attempt, when the next began
}

// worthAGoroutine is a number of nodes. The connector analyses many turns of far fewer.
const worthAGoroutine = 1000

// Analyze computes the timeline of spans. A span that is given twice counts
// once: the finished copy wins, or else the latest.
func Analyze(spans []*span.Span) *Timeline {
	tree := repair.Apply(spans)
	t := &Timeline{Spans: tree.Spans, Backwards: tree.Backwards, Unrelated: tree.Unrelated, Nodes: tree.Nodes, Command: tree.Command, backoffs: tree.Backoffs}
	t.findBounds()
	t.listTurns(tree.Turns)
	t.listCalls(tree.Starts)
	t.listObservations(tree.Starts)

	var counted *flight
	count, share := func() { counted = t.countFlight(tree.Starts) }, func() { t.shareTime(tree.Starts) }
	if len(t.Nodes) < worthAGoroutine {
		count()
		share()
	} else {
		contain.Together(count, share)
	}
	counted.store()
	return t
}

// findBounds sets the run's start and end, which what was only observed does not move.
func (t *Timeline) findBounds() {
	begun := false
	for i := range t.Nodes {
		n := &t.Nodes[i]
		if n.Silent {
			continue
		}
		if !begun {
			t.Start, t.End, begun = n.Start, n.Start, true
		}
		t.Start, t.End = min(t.Start, n.Start), max(t.End, n.Closes())
	}
}
