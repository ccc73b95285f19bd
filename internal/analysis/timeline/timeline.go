package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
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

	Nodes []tree.Node // parents before their children, siblings by start
	Calls []Call      // by start
	Turns []Turn      // by start

	// Partition has the same turns without their figures, and picks out their spans.
	Partition turns.Partition

	// Command is the node around the command of stagebar run, or None.
	Command int32
	// Interactive says that the command held a terminal.
	Interactive  bool
	Processes    []Process // the longest first
	Helpers      []Helper  // by start
	LargeFolders []Folder  // the largest first

	// Background is the part of "other" in a service's traces that are no turns, such as its
	// health checks. Nobody waits for those, and they are not among the Gaps.
	Background time.Duration
	Gaps       []Gap // the longest stretches of "other", longest first

	Money // once it has been priced
	// AddsUp says that it is of several sessions or runs, whose times are added up.
	AddsUp bool

	lanes    []lane
	backoffs map[int32]int64 // by the node of a failed attempt, when the next began
}

// Analyze computes the timeline of spans. A span that is given twice counts
// once: the finished copy wins, or else the latest.
func Analyze(spans []*span.Span) *Timeline { return AnalyzeParts([][]*span.Span{spans}) }

// findBounds sets the run's start and end, which what was only observed does not move.
func (t *Timeline) findBounds() {
	begun := false
	for i := range t.Nodes {
		n := &t.Nodes[i]
		if !n.TakesTime() {
			continue
		}
		if !begun {
			t.Start, t.End, begun = n.Start, n.Start, true
		}
		t.Start, t.End = min(t.Start, n.Start), max(t.End, n.OpenUntil())
	}
}
