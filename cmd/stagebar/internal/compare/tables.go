package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/words"
)

// The text and the Markdown form share these tables. The JSON has every row.

const (
	// A phase gets a row from this share of the wall time, and an owner or a process from that.
	leastPhaseShare = 0.05
	leastOwnerShare = 0.01
	// mostRows is how many owners, and how many processes, get one.
	mostRows = 6
)

func (d *Diff) bars() (bars []report.Bar) {
	before, after := d.before.medianRows(), d.after.medianRows()
	if d.Unit == PerTurn {
		before, after = nil, nil
		for _, c := range d.Times[2:] { // after wall and active
			before = append(before, timeline.Row{Name: c.Name, Time: words.FromMillis(c.Before.value())})
			after = append(after, timeline.Row{Name: c.Name, Time: words.FromMillis(c.After.value())})
		}
	}
	for _, bar := range []report.Bar{{Label: "before", Rows: before}, {Label: "after", Rows: after}} {
		if len(bar.Rows) > 0 {
			bars = append(bars, bar)
		}
	}
	return bars
}

func (e *Estimate) value() float64 {
	if e == nil {
		return 0
	}
	return e.Value
}

func (e *Estimate) bytes() maybe.Int {
	if e == nil {
		return maybe.Int{}
	}
	return e.Bytes
}

func (c Change) larger() float64 { return max(c.Before.value(), c.After.value()) }

func isPhase(name string) bool { return timeline.Row{Name: name}.IsPhase() }

// changeTables returns the tested measures: the stages, the owners, the processes and the tokens.
func (d *Diff) changeTables() (tables [][][]string) {
	if len(d.Times) == 0 {
		return nil
	}
	per := ""
	if d.Unit == PerTurn {
		per = " a turn"
	}
	// An owner that is a whole stage, or a process, has its row under that name.
	owners := slices.DeleteFunc(slices.Clone(d.Owners), func(owner Change) bool {
		return slices.Contains(work.RowNames(), owner.Name) ||
			slices.ContainsFunc(d.Processes, func(p Change) bool { return p.Name == owner.Name && p.Delta != nil })
	})
	for _, table := range []struct {
		title string
		rows  [][]string
	}{
		{"ms" + per, d.stageRows()},
		{"owner", d.namedRows(owners)},
		{"process", d.namedRows(d.Processes)},
		{"tokens" + per, d.tokenRows()},
	} {
		if len(table.rows) > 0 {
			head := []string{table.title, "before", "", "after", "", "change", "", ""}
			tables = append(tables, append([][]string{head}, table.rows...))
		}
	}
	return tables
}

func (d *Diff) stageRows() (rows [][]string) {
	wall, active := d.Times[0], d.Times[1]
	rows = append(rows, wall.row(Wall, 2))
	if active.Before.value() != wall.Before.value() || active.After.value() != wall.After.value() {
		rows = append(rows, active.row(Active, 2))
	}
	if d.P95 != nil && max(d.Before.Turns.N(), d.After.Turns.N()) > 1 {
		rows = append(rows, d.P95.row("p95 turn", 2))
	}
	for _, c := range d.Times[2:] {
		switch {
		case c.larger() == 0:
		case !isPhase(c.Name):
			rows = append(rows, c.row(c.Name, 2))
		case c.larger() >= leastPhaseShare*wall.larger():
			rows = append(rows, c.row("  "+strings.TrimPrefix(c.Name, work.Wire.String()+"."), 2))
		}
	}
	return rows
}

func (d *Diff) namedRows(changes []Change) (rows [][]string) {
	for _, c := range changes {
		if len(rows) < mostRows && c.larger() > leastOwnerShare*d.Times[1].larger() {
			rows = append(rows, c.row(c.Name, 2))
		}
	}
	return rows
}

// tokenRows are for where they say more than the counts do.
func (d *Diff) tokenRows() (rows [][]string) {
	for _, c := range d.Tokens {
		if d.Unit == PerTurn || c.Significant {
			rows = append(rows, c.change.row(strings.TrimSuffix(c.Name, "_tokens"), 0))
		}
	}
	return rows
}

func (c Change) row(label string, decimals int) []string {
	delta, percent, p := "-", "", ""
	if c.P != nil {
		p = fmt.Sprintf("p=%.3f", *c.P)
	}
	switch {
	case c.Delta == nil:
	case c.P != nil && !c.Significant:
		delta = "~"
	default:
		delta = fmt.Sprintf("%+.*f", decimals, *c.Delta)
		if c.Before.Value > 0 {
			percent = fmt.Sprintf("%+.0f%%", 100**c.Delta/c.Before.Value)
		}
	}
	return slices.Concat([]string{label}, c.Before.cells(decimals), c.After.cells(decimals), []string{delta, percent, p})
}

func (e *Estimate) cells(decimals int) []string {
	if e == nil {
		return []string{"-", ""}
	}
	spread := ""
	if e.Low != nil && e.Value > 0 {
		spread = fmt.Sprintf("+-%.0f%%", 100*max(e.Value-*e.Low, *e.High-e.Value)/e.Value)
	}
	return []string{fmt.Sprintf("%.*f", decimals, e.Value), spread}
}

// countTable returns the figures of each side's median pass, which are not tested.
func (d *Diff) countTable() [][]string {
	title := ""
	if d.Unit == PerTurn {
		title = "in all turns"
	}
	rows := [][]string{{title, "before", "after", "change"}}
	count := func(name string, of func(Totals) maybe.Int) {
		if before, after := of(d.Before), of(d.After); before.Known() || after.Known() {
			rows = append(rows, countRow(name, before, after))
		}
	}
	count("turns", func(t Totals) maybe.Int { return t.Turns })
	for _, c := range d.Times {
		if before, after := c.Before.bytes(), c.After.bytes(); before.N()+after.N() > 0 && !isPhase(c.Name) {
			rows = append(rows, countRow(c.Name+" bytes", before, after))
		}
	}
	count("peak in flight", func(t Totals) maybe.Int { return t.Occupancy.Peak })
	if before, after := d.Before.Occupancy.Mean, d.After.Occupancy.Mean; before != nil && after != nil {
		rows = append(rows, []string{"mean in flight", fmt.Sprintf("%.2f", *before), fmt.Sprintf("%.2f", *after),
			fmt.Sprintf("%+.2f", math.Round(100*(*after-*before))/100)})
	}
	count("calls", func(t Totals) maybe.Int { return t.Wire.Calls.Plus(t.Tool.Calls) })
	count("errors", func(t Totals) maybe.Int { return t.Wire.Errors.Plus(t.Tool.Errors) })
	count("largest prompt, bytes", func(t Totals) maybe.Int { return t.PromptBytes })
	for _, figure := range work.Figures {
		// The hit rate stands after the figures of the input.
		if figure.Key == "output_tokens" && (d.Before.HitRate != nil || d.After.HitRate != nil) {
			rows = append(rows, hitRateRow(d.Before.HitRate, d.After.HitRate))
		}
		count(figure.Title, func(t Totals) maybe.Int { return figure.Of(t.Wire.Usage) })
	}
	if before, after := d.Before.Wire, d.After.Wire; before.Cost.Known() || after.Cost.Known() {
		rows = append(rows, costRow(before, after))
		if before.WithoutCost.N()+after.WithoutCost.N() > 0 {
			count("calls with no cost", func(t Totals) maybe.Int { return t.Wire.WithoutCost })
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}

// costRow gives no change where a side's cost leaves calls out.
func costRow(before, after runfolder.WireTotals) []string {
	change := "-"
	switch delta := after.Cost.N() - before.Cost.N(); {
	case !before.Cost.Known() || !after.Cost.Known() || before.WithoutCost.N()+after.WithoutCost.N() > 0:
	case delta >= 0:
		change = "+" + words.Money(maybe.Of(delta))
	default:
		change = "-" + words.Money(maybe.Of(-delta))
	}
	return []string{"cost", words.Money(before.Cost), words.Money(after.Cost), change}
}

func countRow(name string, before, after maybe.Int) []string {
	change := "-"
	switch delta := after.N() - before.N(); {
	case !before.Known() || !after.Known():
	case delta > 0:
		change = "+" + document.Number(maybe.Of(delta))
	case delta < 0:
		change = "-" + document.Number(maybe.Of(-delta))
	default:
		change = "0"
	}
	return []string{name, document.Number(before), document.Number(after), change}
}

func hitRateRow(before, after *float64) []string {
	row := []string{"cache hit rate", "-", "-", "-"}
	percent := func(rate float64) int { return int(math.Round(100 * rate)) }
	for i, rate := range []*float64{before, after} {
		if rate != nil {
			row[1+i] = fmt.Sprintf("%d%%", percent(*rate))
		}
	}
	if before != nil && after != nil {
		row[3] = fmt.Sprintf("%+d points", percent(*after)-percent(*before))
	}
	return row
}
