package traceio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/findings"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/render"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/sheet"
	"github.com/stagebar/stagebar/internal/timeline"
)

const (
	maxStages = 1000
	maxTime   = 100 * 24 * time.Hour // so that maxStages of them still add up
)

// readTable reads a bare CSV file of stages or of occupancy.
func (s *scanner) readTable(in io.Reader) error {
	data, err := readAll(in)
	if err != nil {
		return err
	}
	text, run := strings.ToValidUTF8(string(data), "\uFFFD"), &result.Run{Timeline: &timeline.Timeline{}, Bare: true}
	passes, err := readPasses(text)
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
		return fmt.Errorf("line 1: it is neither a trace nor a CSV file with the header %s or %s; it starts with %.30q",
			render.GraphHeader, render.OccupancyHeader, first)
	case err == nil && len(run.Rows)+len(run.Occupancy) == 0:
		return errors.New("it has a header, but no rows")
	}
	s.bare = run
	return err
}

// readPasses reads pack_graph.csv, which is one pass, or passes.csv.
func readPasses(text string) (passes []timeline.Rows, err error) {
	table, err := sheet.Read(text, 2, "stage", "ms", "bytes", "pass")
	if err != nil {
		return nil, err
	}
	index := map[string]int{}
	err = table.EachDecimal(1, func(row sheet.Row, millis float64) error {
		stage, err := readStage(table, row, millis)
		if err != nil {
			return err
		}
		if _, ok := index[row.Cells[3]]; !ok {
			index[row.Cells[3]], passes = len(passes), append(passes, nil)
		}
		pass := &passes[index[row.Cells[3]]]
		if len(*pass) >= maxStages {
			return fmt.Errorf("line %d: there are more stages than the limit of %d", row.Line, maxStages)
		}
		if slices.ContainsFunc(*pass, func(r timeline.Row) bool { return r.Name == stage.Name }) {
			return fmt.Errorf("line %d: the stage %.40q comes twice", row.Line, stage.Name)
		}
		*pass = append(*pass, stage)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, pass := range passes {
		if passes[i], err = withoutTotal(pass); err != nil {
			return nil, err
		}
		// Dotted rows are parts of a wire row. Without one they would count for nothing.
		if slices.ContainsFunc(pass, timeline.Row.IsPhase) && !slices.ContainsFunc(pass, func(r timeline.Row) bool { return r.Name == names.Wire.String() }) {
			return nil, errors.New("it has wire.* rows, but no wire row that they add up to")
		}
	}
	return passes, nil
}

var totalName = regexp.MustCompile(`(?i)^((grand )?totals?|wall|active)\b|^(sum)$`)

// withoutTotal drops a row in which someone has added the stages up.
func withoutTotal(rows timeline.Rows) (timeline.Rows, error) {
	for i, row := range rows {
		name := totalName.FindStringSubmatch(row.Name)
		if name == nil {
			continue
		}
		others, all := slices.Delete(slices.Clone(rows), i, i+1), -row.Time
		for _, row := range rows { // A spreadsheet's sum has the phases in it too.
			all += row.Time
		}
		if slack := row.Time/200 + time.Microsecond; (others.Wall()-row.Time).Abs() <= slack || (all-row.Time).Abs() <= slack {
			return others, nil
		} else if name[3] == "" {
			return nil, fmt.Errorf("the row %.40q is not the sum of the others; remove it, or give the stage another name", row.Name)
		}
	}
	return rows, nil
}

func readStage(table *sheet.Table, row sheet.Row, millis float64) (stage timeline.Row, err error) {
	if stage.Name = render.CellText(row.Cells[0]); stage.Name == "" {
		return stage, fmt.Errorf("line %d: the stage has no name", row.Line)
	}
	if lower := strings.ToLower(stage.Name); slices.Contains(names.RowNames(), lower) {
		stage.Name = lower
	}
	if stage.Time, err = duration(row, millis, time.Millisecond); err != nil {
		return stage, err
	}
	stage.Bytes, err = count(table, row, 2)
	return stage, err
}

func duration(row sheet.Row, value float64, unit time.Duration) (time.Duration, error) {
	if value*float64(unit) > float64(maxTime) {
		return 0, fmt.Errorf("line %d: the time is over the limit of 100 days", row.Line)
	}
	return time.Duration(math.Round(value * float64(unit))), nil
}

func count(table *sheet.Table, row sheet.Row, column int) (maybe.Int, error) {
	if row.Cells[column] == "" {
		return maybe.Int{}, nil
	}
	n, err := table.Whole(row, column)
	return maybe.Of(n), err
}

func readOccupancy(text string) (timeline.Steps, error) {
	table, err := sheet.Read(text, 2, "t_s", "in_flight")
	if err != nil {
		return nil, err
	}
	steps := make(timeline.Steps, 0, table.MostRows())
	err = table.EachDecimal(0, func(row sheet.Row, seconds float64) error {
		at, err := duration(row, seconds, time.Second)
		if err != nil {
			return err
		}
		if len(steps) > 0 && at < steps[len(steps)-1].At {
			return fmt.Errorf("line %d: the time goes backwards; sort the rows by t_s", row.Line)
		}
		level, err := table.Whole(row, 1)
		steps = append(steps, timeline.Step{At: at, InFlight: int(level)})
		return err
	})
	return steps, err
}

func readFiles(text string) (files []result.File, err error) {
	table, err := sheet.Read(text, 4, strings.Split(render.FilesHeader, ",")...)
	if err != nil {
		return nil, err
	}
	err = table.Each(func(row sheet.Row) error {
		size, sizeErr := count(table, row, 1)
		packed, packedErr := count(table, row, 2)
		files = append(files, result.File{
			Path: render.CellText(row.Cells[0]), Bytes: size, PackedBytes: packed.N(),
			Status: row.Cells[3], Reason: render.CellText(row.Cells[4]),
		})
		return cmp.Or(sizeErr, packedErr)
	})
	return files, err
}
