package timeline

import (
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// Turn is one trace, or all the stages and calls that have no parent span.
type Turn struct {
	Root       int32 // the first node
	Calls      int32
	Peak       int32 // of the turn's own calls
	Bare       bool  // made of stages and calls with no parent
	Start, End int64
	CallTime   time.Duration // the time in flight, added up over its calls
}

// Wall returns the turn's length.
func (t Turn) Wall() time.Duration { return time.Duration(t.End - t.Start) }

func (t *Timeline) findTurns() {
	roots := 0
	for root := range span.Children(t.Nodes, span.None) {
		if n := &t.Nodes[root]; n.Parent != 0 || n.Span.Stage == names.NoStage {
			roots++
		}
	}
	t.Turns = make([]Turn, 0, roots+1)
	byTrace := make(map[span.TraceID]int32, roots)
	bare := int32(span.None)
	for root := range span.Children(t.Nodes, span.None) {
		n := &t.Nodes[root]
		turn, known := byTrace[n.Trace]
		isBare := !known && n.Parent == 0 && n.Span.Stage != names.NoStage
		switch {
		case isBare && bare != span.None:
			turn = bare
		case !known:
			turn = int32(len(t.Turns))
			t.Turns = append(t.Turns, Turn{Root: root, Bare: isBare, Start: n.Start, End: n.Start})
			if isBare {
				bare = turn
			} else {
				byTrace[n.Trace] = turn
			}
		}
		for i := root; i <= n.Last; i++ {
			t.Nodes[i].Turn = turn
			t.Turns[turn].Start = min(t.Turns[turn].Start, t.Nodes[i].Start)
			t.Turns[turn].End = max(t.Turns[turn].End, t.Nodes[i].Closes())
		}
	}
}
