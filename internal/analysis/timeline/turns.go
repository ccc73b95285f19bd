package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Turn is one piece of work that someone waits for. Its figures are those that it
// would have if it were analysed alone.
type Turn struct {
	turns.Turn
	Name  string // of the span around it, if it has one
	Trace span.TraceID
	Agent string // the command of the known coding agent that did it, if its spans say
	// Session, Project and Version are empty unless the span of its prompt has them.
	Session, Project, Version string
	// Number is how the report names it: by its place in its session if that is known, and else in the run
	Number   int
	Cost     maybe.Int // once it has been priced
	Calls    int32
	Peak     int32
	CallTime time.Duration                // the time in flight, added up over its calls
	Stages   [work.Idle + 1]time.Duration // by stage; they add up to Wall
	Usage    work.Usage
}

// Wall returns the turn's length.
func (t Turn) Wall() time.Duration { return time.Duration(t.End - t.Start).Round(time.Microsecond) }

// Active returns its length less idling and waiting on a person.
func (t Turn) Active() time.Duration { return t.Wall() - t.Stages[work.Idle] - t.Stages[work.Wait] }

func (t *Timeline) listTurns(found []turns.Turn) {
	t.Turns = make([]Turn, len(found))
	for i, turn := range found {
		root := &t.Nodes[turn.Root]
		t.Turns[i] = Turn{Turn: turn, Trace: root.Trace, Number: i + 1}
		switch {
		case root.Has(span.Prompted) && root.Name == names.SpanTurn:
		case !turn.Joined, root.Recorded.Stage == work.NoStage && (root.End >= turn.End || root.Has(span.Prompted)):
			t.Turns[i].Name = root.Label()
		case t.Command != tree.None:
			t.Turns[i].Name = t.Nodes[t.Command].Name
		}
	}
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Has(span.Prompted) && n.Turn != tree.None && t.Turns[n.Turn].Session == "" {
			turn, facts := &t.Turns[n.Turn], n.Facts()
			turn.Session, turn.Project, turn.Version = facts.Conversation, facts.Project, facts.Version
			turn.Number = cmp.Or(int(facts.Number.N()), turn.Number)
		}
	}
}

// TurnPercentile returns a percentile of the turns' active time. There must be a turn.
func (t *Timeline) TurnPercentile(percent int) time.Duration {
	times := make([]time.Duration, len(t.Turns))
	for i := range t.Turns {
		times[i] = t.Turns[i].Active()
	}
	slices.Sort(times)
	return rank.Percentile(times, percent)
}

// turnTally shares out one turn's time as the sweep passes, as if no other were running.
type turnTally struct {
	since  int64 // when it last changed
	counts [rankCount]stageCounts
	open   int32 // its spans in no stage
	time   [work.Idle + 1]float64
}

// stageCounts has how many spans own time for each stage, and at NoStage for all.
type stageCounts [work.Idle + 1]int32

func (tally *turnTally) move(n *tree.Node, delta int) {
	counts := &tally.counts[rankOf(n)]
	counts[n.Stage] += int32(delta)
	counts[work.NoStage] += int32(delta)
}

func (tally *turnTally) openSpan(opens bool) {
	if opens {
		tally.open++
	} else {
		tally.open--
	}
}

// advance shares out the time up to now. It comes before each change.
func (tally *turnTally) advance(turn *Turn, now int64) {
	length := float64(min(now, turn.End) - max(tally.since, turn.Start))
	tally.since = now
	counts := &tally.counts[0]
	for rank := 1; rank < rankCount && counts[work.NoStage] == 0; rank++ {
		counts = &tally.counts[rank]
	}
	switch {
	case length <= 0:
	case counts[work.NoStage] > 0:
		each := length / float64(counts[work.NoStage])
		for stage := work.Walk; stage <= work.Idle; stage++ {
			tally.time[stage] += each * float64(counts[stage])
		}
	case tally.open > 0 || turn.Joined:
		tally.time[work.Other] += length
	default:
		tally.time[work.Idle] += length
	}
}

func (tally *turnTally) close(turn *Turn) {
	tally.advance(turn, turn.End)
	apportionInto(turn.Stages[:], tally.time[:], turn.Wall())
}
