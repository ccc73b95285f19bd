package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

func describeChange(r *analysis.Run, change whatif.Change) string {
	var parts []string
	if labels := whatif.Names(r.Timeline, change.Overlap); len(labels) > 0 {
		parts = append(parts, "overlap "+words.List(labels, 6))
	}
	for _, stage := range slices.Sorted(maps.Keys(change.Scale)) {
		parts = append(parts, fmt.Sprintf("scale %s=%g", stage, change.Scale[stage]))
	}
	for _, name := range slices.Sorted(maps.Keys(change.Owners)) {
		parts = append(parts, fmt.Sprintf("scale %s=%g", name, change.Owners[name]))
	}
	return strings.Join(parts, "; ")
}

func assumptions(r *analysis.Run, predictions []whatif.Prediction) []string {
	lines := append(whatif.Doubts(r.Timeline), "A tool is taken to wait for the reply that asked for it, "+
		"and a request for what ran before it. The gaps between them keep their length.")
	if slices.ContainsFunc(predictions, func(p whatif.Prediction) bool { return len(p.Change.Overlap) > 0 }) {
		lines = append(lines,
			"Calls to overlap may still share state, and the prediction assumes a server that does not queue.")
	}
	return lines
}

// WhatIf writes predictions, the best first, beside the real run.
func WhatIf(w io.Writer, r *analysis.Run, predictions []whatif.Prediction, width int) error {
	p, wall := screen.NewPage(width), r.Rows.Wall()
	if len(predictions) == 0 {
		p.Wrap("", "wall "+words.Time(wall)+", and no stage took any of it, so there is no lever to rank.")
		p.Wrap("", strings.Join(whatif.Doubts(r.Timeline), " "))
		return p.Print(w)
	}
	saving := func(predicted time.Duration) string {
		if predicted > wall {
			return fmt.Sprintf("costs %s (%s)", words.Time(predicted-wall), words.Share(predicted-wall, wall))
		}
		return fmt.Sprintf("saves %s (%s)", words.Time(wall-predicted), words.Share(wall-predicted, wall))
	}
	best := predictions[0]
	p.Fill("", "   ", "wall "+words.Time(wall), "predicted "+words.Time(best.Wall), saving(best.Wall))
	p.Wrap("change: ", describeChange(r, best.Change))
	p.Gap()
	AddBars(p, Bar{"measured", r.Rows}, Bar{"predicted", best.Rows()})
	if len(predictions) > 1 {
		rows := [][]string{{"lever", "wall", ""}}
		for _, lever := range predictions {
			rows = append(rows, []string{describeChange(r, lever.Change), words.Time(lever.Wall), saving(lever.Wall)})
		}
		p.Gap()
		p.Table("Lrl", p.Narrowed(rows, 1))
	}
	p.Gap()
	p.Wrap("", strings.Join(assumptions(r, predictions), " "))
	return p.Print(w)
}

// Predictions writes them as JSON. The top level has the first.
func Predictions(w io.Writer, r *analysis.Run, predictions []whatif.Prediction) error {
	type lever struct {
		Change      string  `json:"change"`
		PredictedMS float64 `json:"predicted_ms"`
		SavedMS     float64 `json:"saved_ms"`
	}
	wall := r.Rows.Wall()
	out := struct {
		WallMS float64 `json:"wall_ms"`
		lever
		Levers      []lever  `json:"levers"`
		Assumptions []string `json:"assumptions"`
	}{words.RoundMillis(wall), lever{PredictedMS: words.RoundMillis(wall)}, []lever{}, assumptions(r, predictions)}
	for _, p := range predictions {
		out.Levers = append(out.Levers,
			lever{describeChange(r, p.Change), words.RoundMillis(p.Wall), words.RoundMillis(wall - p.Wall)})
	}
	if len(out.Levers) > 0 {
		out.lever = out.Levers[0]
	}
	return screen.JSON(w, out)
}
