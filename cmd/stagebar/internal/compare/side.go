package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/timeline"
)

// Side is the before or the after of a comparison.
type Side struct {
	Name    string
	Samples []timeline.Rows // passes, or runs
	Summary result.Summary  // of the median sample
	Files   []result.File

	// These add up over all the passes of all its runs.
	passes, errors, unfinished, lost int64
	withoutCalls                     int64
	mixed                            []string
}

// LoadSide reads one run, whose passes are the samples, or a folder of runs, each of which is one.
func LoadSide(ctx context.Context, name string, opts traceio.Options) (*Side, error) {
	paths := traceio.RunsIn(name)
	if traceio.IsRun(name) || len(paths) == 0 {
		return loadRun(ctx, name, opts)
	}
	var runs []*Side
	var samples []timeline.Rows
	for _, path := range paths {
		run, err := loadRun(ctx, path, opts)
		if err != nil {
			return nil, err
		}
		if len(run.Samples) == 0 {
			return nil, fmt.Errorf("%s has no stage times", path)
		}
		runs, samples = append(runs, run), append(samples, run.Samples[result.MedianPass(run.Samples)])
	}
	median := runs[result.MedianPass(samples)]
	side := &Side{Name: name, Samples: samples, Summary: median.Summary, Files: median.Files}
	if len(runs) == 1 {
		side.Samples = median.Samples
	}
	for _, run := range runs {
		side.passes, side.errors = side.passes+run.passes, side.errors+run.errors
		side.unfinished, side.lost = side.unfinished+run.unfinished, side.lost+run.lost
		side.withoutCalls += run.withoutCalls
		for _, change := range changedSettings(median.Summary.Settings, run.Summary.Settings) {
			if !slices.Contains(side.mixed, change.Key) {
				side.mixed = append(side.mixed, change.Key)
			}
		}
	}
	return side, nil
}

// loadRun takes a finished run's own figures, unless the options ask for others.
func loadRun(ctx context.Context, name string, opts traceio.Options) (*Side, error) {
	side := &Side{Name: name}
	var folder traceio.Folder
	var err error
	if traceio.IsRun(name) && opts.Trace == "" && opts.Service == "" && len(opts.Rules) == 0 {
		if folder, err = traceio.ReadFolder(name); err != nil {
			return nil, err
		}
	}
	if folder.Summary != nil && !folder.Summary.Running {
		side.Summary, side.Files = *folder.Summary, folder.Files
		if side.Samples, err = traceio.ReadPasses(name); err != nil {
			return nil, err
		}
	} else {
		run, err := traceio.Load(ctx, []string{name}, opts, nil)
		if err != nil {
			return nil, err
		}
		side.Summary, side.Files, side.Samples = run.Summary(), run.Files, run.Passes
		if len(run.Passes) == 0 && len(run.Rows) > 0 {
			side.Samples = []timeline.Rows{run.Rows}
		}
	}
	s := side.Summary
	if len(side.Samples) == 0 && len(s.Stages) > 0 {
		side.Samples = []timeline.Rows{rowsOf(s)}
	}
	side.passes, side.lost = int64(max(s.Passes.Count, 1)), s.Lost.Local.N()
	side.errors = max(int64(s.Passes.Errors), s.Wire.Errors.N()+s.Tool.Errors.N())
	side.unfinished = max(int64(s.Passes.Unfinished), s.Wire.Unfinished.N()+s.Tool.Unfinished.N())
	side.withoutCalls = int64(s.Passes.WithoutCalls)
	return side, nil
}

func rowsOf(s result.Summary) (rows timeline.Rows) {
	totals := maps.Clone(s.Stages)
	maps.Copy(totals, s.Phases)
	for _, name := range names.RowNames() {
		if total, ok := totals[name]; ok {
			rows = append(rows, timeline.Row{Name: name, Time: result.FromMillis(total.MS), Bytes: total.Bytes})
		}
	}
	return rows
}
