package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/timeline"
)

// Change is something that could be different about a run.
type Change struct {
	Scale   map[names.Stage]float64 // factors on the stages' own time
	Overlap []Group
}

// Prediction is a run with a change.
type Prediction struct {
	Change Change
	Wall   time.Duration
	replay *replay
}

// Predict replays the run's schedule with a change.
func Predict(t *timeline.Timeline, change Change) Prediction {
	return predict(t, change, newReplay(t.Nodes, Change{}))
}

// predict applies the difference between two replays to the real wall time,
// since a replay leaves out the spans that only wait for others.
func predict(t *timeline.Timeline, change Change, unchanged *replay) Prediction {
	changed := newReplay(t.Nodes, change)
	wall := t.Rows.Wall() - time.Duration(unchanged.wall-changed.wall).Round(time.Microsecond)
	return Prediction{change, max(wall, 0), changed}
}

// Rows returns the stage times of the predicted run.
func (p Prediction) Rows() timeline.Rows { return timeline.Analyze(p.replay.spans()).Rows }

// Levers predicts overlapping the candidates, and halving each stage that the
// agent controls. The one that saves the most comes first.
func Levers(t *timeline.Timeline) (levers []Prediction) {
	unchanged := newReplay(t.Nodes, Change{})
	if groups := Candidates(t); len(groups) > 0 {
		levers = append(levers, predict(t, Change{Overlap: groups}, unchanged))
	}
	for stage := names.Walk; stage < names.Wait; stage++ {
		if t.Rows.Stage(stage) > 0 {
			levers = append(levers, predict(t, Change{Scale: map[names.Stage]float64{stage: 0.5}}, unchanged))
		}
	}
	// In a near tie the overlap wins, since it needs nothing to get faster.
	rank := func(p Prediction) time.Duration {
		return p.Wall - time.Duration(min(len(p.Change.Overlap), 1))*p.Wall/200
	}
	slices.SortStableFunc(levers, func(a, b Prediction) int { return cmp.Compare(rank(a), rank(b)) })
	return levers
}
