package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/sheet"
)

const (
	stageColumn = iota
	millisColumn
	bytesColumn
	passColumn
)

// Passes reads pack_graph.csv, which is one pass, or passes.csv.
func Passes(text string) (passes []timeline.Rows, err error) {
	table, err := sheet.Read(text, millisColumn+1, "stage", "ms", "bytes", "pass")
	if err != nil {
		return nil, err
	}
	index := map[string]int{}
	err = table.EachDecimal(millisColumn, func(row sheet.Row, millis float64) error {
		stage, err := readStage(table, row, millis)
		if err != nil {
			return err
		}
		if _, ok := index[row.Cells[passColumn]]; !ok {
			index[row.Cells[passColumn]], passes = len(passes), append(passes, nil)
		}
		pass := &passes[index[row.Cells[passColumn]]]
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
		passes[i], err = withoutTotal(pass)
		if err != nil {
			return nil, err
		}
		// Dotted rows are parts of a wire row. Without one they would count for nothing.
		isWire := func(r timeline.Row) bool { return r.Name == work.Wire.String() }
		if slices.ContainsFunc(pass, timeline.Row.IsPhase) && !slices.ContainsFunc(pass, isWire) {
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
		slack := row.Time/200 + time.Microsecond // for rounding
		if (others.Wall()-row.Time).Abs() <= slack || (all-row.Time).Abs() <= slack {
			return others, nil
		}
		if name[3] == "" { // "sum" may well be a stage's name, and the others not.
			return nil, fmt.Errorf("the row %.40q is not the sum of the others; remove it, or give the stage another name",
				row.Name)
		}
	}
	return rows, nil
}

func readStage(table *sheet.Table, row sheet.Row, millis float64) (stage timeline.Row, err error) {
	stage.Name = redact.Credentials(runfolder.CellText(row.Cells[stageColumn]))
	if stage.Name == "" {
		return stage, fmt.Errorf("line %d: the stage has no name", row.Line)
	}
	if lower := strings.ToLower(stage.Name); slices.Contains(work.RowNames(), lower) {
		stage.Name = lower
	}
	stage.Time, err = duration(row, millis, time.Millisecond)
	if err != nil || row.Cells[bytesColumn] == "" {
		return stage, err
	}
	size, err := table.Whole(row, bytesColumn)
	stage.Bytes = maybe.Of(size)
	return stage, err
}
