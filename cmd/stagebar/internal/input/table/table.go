// Package table reads the CSV files of a run that has no spans. The text of a
// table of stages or of occupancy goes in, and a run that has only that comes out.
package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/sheet"
)

const (
	maxStages = 1000
	maxTime   = 100 * 24 * time.Hour // so that maxStages of them still add up
)

// Read tells the two tables apart by their headers.
func Read(text string) (*analysis.Run, error) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	run := &analysis.Run{Timeline: &timeline.Timeline{}, Bare: true}
	passes, err := Passes(text)
	if err == nil && len(passes) > 0 {
		run.SetPasses(passes)
		run.Rows = passes[max(run.Shown, 1)-1]
		run.Findings = findings.FromRows(run.Rows)
	} else if errors.Is(err, sheet.ErrNoHeader) {
		run.Occupancy, err = readOccupancy(text)
	}
	switch {
	case errors.Is(err, sheet.ErrNoHeader):
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return nil, fmt.Errorf("line 1: it is neither a trace nor a CSV file with the header %s or %s; it starts with %.30q",
			strings.Join(runfolder.Graph.Header, ","), strings.Join(runfolder.Occupancy.Header, ","), first)
	case err == nil && len(run.Rows)+len(run.Occupancy) == 0:
		return nil, errors.New("it has a header, but no rows")
	}
	return run, err
}

// Join makes one run of a table of stages and a table of occupancy.
func Join(parts []*analysis.Run) (*analysis.Run, error) {
	if len(parts) == 2 && len(parts[0].Rows) == 0 {
		slices.Reverse(parts)
	}
	switch {
	case len(parts) == 2 && len(parts[0].Rows) > 0 && len(parts[1].Rows) == 0:
		parts[0].Occupancy = parts[1].Occupancy
	case len(parts) > 1:
		return nil, errors.New("one run has one CSV file of stages and one of occupancy; compare two with stagebar diff")
	}
	return parts[0], nil
}

func duration(row sheet.Row, value float64, unit time.Duration) (time.Duration, error) {
	if value*float64(unit) > float64(maxTime) {
		return 0, fmt.Errorf("line %d: the time is over the limit of 100 days", row.Line)
	}
	return time.Duration(math.Round(value * float64(unit))), nil
}
