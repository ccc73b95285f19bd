package whatif

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Change is something that could be different about a run.
type Change struct {
	Scale   map[work.Stage]float64 // factors on the stages' own time
	Owners  map[string]float64     // factors on owners and processes, by name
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
	return newBaseline(t, change.Overlap).predict(change)
}

// baseline is a run replayed with no change. A replay leaves out the spans that only
// wait for others, so a prediction is the real wall time plus the difference from this.
type baseline struct {
	run   *timeline.Timeline
	graph *graph
	wall  time.Duration
}

func newBaseline(t *timeline.Timeline, groups []Group) baseline {
	g := newGraph(t, groups)
	return baseline{t, g, newReplay(t, g, Change{}).wall()}
}

func (b baseline) predict(change Change) Prediction {
	changed := newReplay(b.run, b.graph, change)
	wall := b.run.Rows.Wall() + (changed.wall() - b.wall).Round(time.Microsecond)
	return Prediction{change, max(wall, 0), changed}
}

// Rows returns the stage times of the predicted run.
func (p Prediction) Rows() timeline.Rows { return timeline.Analyze(p.replay.spans()).Rows }

// leverShare is the least share of the active time for which a tool, a process or the start-up is a lever.
const leverShare = 0.05

// Levers predicts overlapping the candidates, and halving each stage that the agent
// controls and each large cause. The one that saves the most comes first.
func Levers(t *timeline.Timeline) (levers []Prediction) {
	b := newBaseline(t, nil)
	if groups := Candidates(t); len(groups) > 0 {
		levers = append(levers, b.predict(Change{Overlap: groups}))
	}
	for stage := work.Walk; stage < work.Wait; stage++ {
		if t.Rows.Stage(stage) > 0 {
			levers = append(levers, b.predict(Change{Scale: map[work.Stage]float64{stage: 0.5}}))
		}
	}
	for _, name := range largeCauses(t) {
		levers = append(levers, b.predict(Change{Owners: map[string]float64{name: 0.5}}))
	}
	// Within half a percent the overlap wins, since it needs nothing to get faster.
	rank := func(p Prediction) time.Duration {
		return p.Wall - time.Duration(min(len(p.Change.Overlap), 1))*p.Wall/200
	}
	slices.SortStableFunc(levers, func(a, b Prediction) int { return cmp.Compare(rank(a), rank(b)) })
	return levers
}

// largeCauses names the large tools and processes, and the start-up if that is large.
func largeCauses(t *timeline.Timeline) (causes []string) {
	add := func(name string, length time.Duration) {
		if float64(length) >= leverShare*float64(t.Rows.Active()) && !slices.Contains(causes, name) {
			causes = append(causes, name)
		}
	}
	for _, owner := range t.Owners {
		if owner.Kind == work.ToolCall && owner.Stage != work.Wait || owner.Name == work.OwnerStartUp {
			add(owner.Name, owner.Time)
		}
	}
	for _, process := range t.Processes {
		add(process.Name, process.Time)
	}
	return causes
}

// Scalable returns the names that a change can scale beside the stages: the run's
// owners, processes and their programs, the largest first.
func Scalable(t *timeline.Timeline) []string {
	times := map[string]time.Duration{}
	for _, owner := range t.Owners {
		if owner.Stage != work.Idle {
			times[owner.Name] += owner.Time
		}
	}
	for _, process := range t.Processes {
		times[process.Name] = max(times[process.Name], process.Time)
		times[programOf(process.Name)] = max(times[programOf(process.Name)], process.Time)
	}
	return slices.SortedFunc(maps.Keys(times), func(a, b string) int {
		return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b))
	})
}
