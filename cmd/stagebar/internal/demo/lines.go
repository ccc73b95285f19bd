package demo

import (
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// Named is a run with the name of its folder.
type Named struct {
	Name string
	*analysis.Run
}

// Stages adds both runs' bars, and their stages side by side.
func Stages(p *screen.Page, a, b Named) {
	p.Gap()
	report.AddBars(p, report.Bar{Label: a.Name, Rows: a.Rows}, report.Bar{Label: b.Name, Rows: b.Rows})
	rows := [][]string{
		{"", a.Name, b.Name, "", ""},
		{"wall", words.Time(a.Rows.Wall()), words.Time(b.Rows.Wall()), "", ""},
	}
	for i, row := range a.Rows {
		other := b.Rows[i]
		// A stage is shown if it takes 2% of the first run, or 10% of the second.
		isMinor := 50*row.Time < a.Rows.Wall() && 10*other.Time < b.Rows.Wall()
		if row.IsPhase() || isMinor {
			continue
		}
		line := []string{row.Name, words.Time(row.Time), words.Time(other.Time), "", ""}
		if row.Files.Known() && row.Files != other.Files {
			line[3], line[4] = " "+words.Count(row.Files.N(), "file"), "against "+document.Number(other.Files)
		}
		rows = append(rows, line)
	}
	p.Gap()
	p.Table("lrrrl", rows)
}

// Occupancy adds both runs' occupancy side by side.
func Occupancy(p *screen.Page, a, b Named) {
	peak := max(a.Occupancy.Peak(), b.Occupancy.Peak())
	_, left := report.OccupancyGraph(a.Occupancy, peak, p.Width/2)
	_, right := report.OccupancyGraph(b.Occupancy, peak, p.Width/2)
	rows := make([][]string, max(len(left), len(right)))
	left, right = slices.Concat(left, make([]string, len(rows))), slices.Concat(right, make([]string, len(rows)))
	for i := range rows {
		rows[i] = []string{left[i], right[i]}
	}
	p.Gap()
	p.Table("ll", append([][]string{{fmt.Sprint("in flight, ", a.Name), fmt.Sprint("in flight, ", b.Name)}}, rows...))
}

// Finding adds a run's first finding.
func Finding(p *screen.Page, run Named) {
	if len(run.Findings) > 0 {
		f := run.Findings[0]
		f.Text = run.Name + ": " + f.Text
		report.AddFinding(p, f)
	}
}

// Causes adds one run's bar, and all of its findings.
func Causes(p *screen.Page, run Named) {
	p.Gap()
	report.AddBars(p, report.Bar{Label: run.Name, Rows: run.Rows})
	for _, f := range run.Findings {
		report.AddFinding(p, f)
	}
}
