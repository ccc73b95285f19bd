// Package predictions writes what package whatif has predicted, as text or as JSON.
package predictions

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

func describeChange(r *analysis.Run, change whatif.Change) string {
	var parts []string
	if labels := overlap.Names(r.Timeline, change.Overlap); len(labels) > 0 {
		parts = append(parts, "overlap "+words.List(labels, 6))
	}
	for _, stage := range slices.Sorted(maps.Keys(change.Scale)) {
		parts = append(parts, fmt.Sprintf("scale %s=%g", stage, change.Scale[stage]))
	}
	for _, name := range slices.Sorted(maps.Keys(change.Owners)) {
		parts = append(parts, fmt.Sprintf("scale %s=%g", name, change.Owners[name]))
	}
	if change.Cap > 0 {
		parts = append(parts, fmt.Sprintf("cap %d", change.Cap))
	}
	return strings.Join(parts, "; ")
}

func assumptions(r *analysis.Run, predictions []whatif.Prediction) []string {
	lines := append(whatif.Doubts(r.Timeline), "A tool is taken to wait for the reply that asked for it, "+
		"and a request for what ran before it. The gaps between them keep their length.")
	for _, p := range predictions {
		lines = append(lines, p.Assumptions()...)
	}
	return lines
}

// Text writes predictions, the best first, beside the real run.
func Text(w io.Writer, r *analysis.Run, predictions []whatif.Prediction, width int) error {
	p, wall := screen.NewPage(width), whatif.Length(r.Timeline)
	if len(predictions) == 0 {
		p.Wrap("", "wall "+words.Time(wall)+", and no change to a stage would save any of it.")
		p.Wrap("", strings.Join(whatif.Doubts(r.Timeline), " "))
		return p.Print(w)
	}
	saving := func(predicted time.Duration) string {
		if predicted > wall {
			return fmt.Sprintf("costs %s (%s)", words.Time(predicted-wall), words.Share(predicted-wall, wall))
		}
		return fmt.Sprintf("saves %s (%s)", words.Time(wall-predicted), words.Share(wall-predicted, wall))
	}
	best, name := predictions[0], "wall"
	if r.AddsUp {
		name = "turns"
	}
	p.Fill("", "   ", name+" "+words.Time(wall), "predicted "+words.Time(best.Wall), saving(best.Wall))
	p.Wrap("change: ", describeChange(r, best.Change))
	p.Gap()
	if !r.AddsUp {
		report.AddBars(p, report.Bar{Label: "measured", Rows: r.Rows}, report.Bar{Label: "predicted", Rows: best.Rows()})
	}
	if len(predictions) > 1 {
		rows := [][]string{{"change", name, ""}}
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

// JSON writes them for programs. The top level has the first.
func JSON(w io.Writer, r *analysis.Run, predictions []whatif.Prediction) error {
	type lever struct {
		Change      string  `json:"change"`
		PredictedMS float64 `json:"predicted_ms"`
		SavedMS     float64 `json:"saved_ms"`
	}
	wall := whatif.Length(r.Timeline)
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
