package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// Side is the before or the after of a comparison.
type Side struct {
	name   string
	passes []pass   // of one run, or the median pass of each run in a folder
	health health   // of all the passes of all its runs
	mixed  []string // the settings in which its own runs differ

	// The rest is of the median pass.
	summary     runfolder.Summary
	files       []analysis.File
	models      []string
	promptBytes maybe.Int // of the largest prompt
}

// LoadSide reads one run, or a folder of runs, each of which counts as one pass.
func LoadSide(ctx context.Context, name string, opts input.Options) (*Side, error) {
	paths := runfolder.RunsIn(name)
	if runfolder.IsRun(name) || len(paths) == 0 {
		return loadRun(ctx, name, opts)
	}
	var runs []*Side
	var medians []pass
	for _, path := range paths {
		run, err := loadRun(ctx, path, opts)
		if err != nil {
			return nil, err
		}
		if len(run.passes) == 0 {
			return nil, fmt.Errorf("%s has no stage times", path)
		}
		runs, medians = append(runs, run), append(medians, run.passes[medianOf(run.passes)])
	}
	side := *runs[medianOf(medians)]
	side.name, side.health = name, health{}
	if len(runs) > 1 {
		side.passes = medians
	}
	for _, run := range runs {
		side.health.add(run.health)
		for _, change := range changedSettings(side.summary.Settings, run.summary.Settings) {
			if !slices.Contains(side.mixed, change.Key) {
				side.mixed = append(side.mixed, change.Key)
			}
		}
	}
	return &side, nil
}

// loadRun reads a run's spans, so that both sides have the same arithmetic whichever
// release recorded them. Only a folder without its trace is compared by its saved totals.
func loadRun(ctx context.Context, name string, opts input.Options) (*Side, error) {
	loaded, err := input.Load(ctx, []string{name}, opts, nil)
	if err != nil {
		return nil, err
	}
	if loaded.CutShort {
		return nil, fmt.Errorf("%s: %s has been cut short; move it out of the folder to compare the saved totals",
			name, layout.FileTrace)
	}
	side := sideOf(name, loaded.Run)
	if loaded.Totals != nil {
		side.summary, side.health = *loaded.Totals, healthOf(*loaded.Totals)
	}
	return side, nil
}

func sideOf(name string, run *analysis.Run) *Side {
	side := &Side{name: name, summary: runfolder.Summarize(run), files: run.Files}
	side.health = healthOf(side.summary)
	if run.Bare {
		side.addRows(run.Passes, run.Rows)
		return side
	}
	for i := range max(len(run.Passes), 1) {
		t := run.Pass(i)
		side.health.count(t)
		if len(t.Rows) > 0 {
			side.passes = append(side.passes, passOf(t))
		}
	}
	for _, t := range run.Interrupted {
		side.health.count(t)
	}
	models := map[string]bool{}
	for _, call := range run.Calls {
		facts := call.Facts()
		if call.Kind == work.ModelCall && facts.Model != "" {
			models[facts.Model] = true
		}
		if facts.Prompt != nil && facts.Prompt.Bytes.N() > side.promptBytes.N() {
			side.promptBytes = facts.Prompt.Bytes
		}
	}
	side.models = slices.Sorted(maps.Keys(models))
	return side
}

// addRows adds the passes or, where the work was done once, its only bar.
func (s *Side) addRows(passes []timeline.Rows, only timeline.Rows) {
	if len(passes) == 0 && len(only) > 0 {
		passes = []timeline.Rows{only}
	}
	for _, rows := range passes {
		s.passes = append(s.passes, passOfRows(rows))
	}
}

// medianOf returns the index of the lower median by wall time.
func medianOf(passes []pass) int {
	rows := make([]timeline.Rows, len(passes))
	for i, p := range passes {
		rows[i] = p.rows
	}
	return analysis.MedianPass(rows)
}

// medianRows returns the bar of the median pass, if there is a pass.
func (s *Side) medianRows() timeline.Rows {
	if len(s.passes) == 0 {
		return nil
	}
	return s.passes[medianOf(s.passes)].rows
}

// turnsPerPass returns how many turns a typical pass has. It is unknown without spans.
func (s *Side) turnsPerPass() maybe.Int {
	var counts []int
	for _, p := range s.passes {
		if !p.complete {
			return maybe.Int{}
		}
		counts = append(counts, len(p.turns))
	}
	if len(counts) == 0 {
		return maybe.Int{}
	}
	slices.Sort(counts)
	return maybe.Of(rank.Percentile(counts, 50))
}
