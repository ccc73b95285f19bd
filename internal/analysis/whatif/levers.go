package whatif

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
)

const (
	// leverShare is the least share of the active time for which one cause is a lever of its own.
	leverShare = 0.05
	// leastSaving is the share of the active time below which a lever is not worth a line.
	leastSaving = 0.005
	// nearTie is how much more another lever must save to come before an overlap, which needs nothing to get faster.
	nearTie = 1.02
)

// Levers predicts overlapping the tools that are independent, and halving each stage that the agent
// controls and each large cause. It returns those that save something, the best first.
func Levers(t *timeline.Timeline) (levers []Prediction) {
	b := newBaseline(t, nil)
	var changes []Change
	groups := overlap.Candidates(t)
	if len(groups) == 0 {
		groups = overlap.InSeries(t, work.Reads, work.UnknownEffect) // The prediction says what it assumes of those.
	}
	if len(groups) > 0 {
		changes = append(changes, Change{Overlap: groups})
	}
	for _, name := range largeCauses(t) {
		changes = append(changes, Change{Owners: map[string]float64{name: 0.5}})
	}
	for stage := work.Walk; stage < work.Wait; stage++ {
		if t.Rows.Stage(stage) > 0 {
			changes = append(changes, Change{Scale: map[work.Stage]float64{stage: 0.5}})
		}
	}
	for _, change := range changes {
		if p := b.predict(change); p.Saving > 0 && float64(p.Saving) >= leastSaving*float64(t.Rows.Active()) {
			levers = append(levers, p)
		}
	}
	worth := func(p Prediction) float64 {
		if len(p.Change.Overlap) > 0 {
			return nearTie * float64(p.Saving)
		}
		return float64(p.Saving)
	}
	slices.SortStableFunc(levers, func(a, b Prediction) int { return cmp.Compare(worth(b), worth(a)) })
	return levers
}

// overheads are the owners, apart from tools, that a user can do something about.
var overheads = []string{work.OwnerStartUp, work.OwnerApproval, work.OwnerHooks, work.OwnerCompaction}

// largeCauses names the large processes, tools and overheads.
func largeCauses(t *timeline.Timeline) (causes []string) {
	add := func(name string, length time.Duration) {
		if float64(length) >= leverShare*float64(t.Rows.Active()) && !slices.Contains(causes, name) {
			causes = append(causes, name)
		}
	}
	for _, process := range t.Processes {
		add(process.Name, process.Time)
	}
	for _, owner := range t.Owners {
		if owner.Kind == work.ToolCall && owner.Stage != work.Wait || slices.Contains(overheads, owner.Name) {
			add(owner.Name, owner.Time)
		}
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
