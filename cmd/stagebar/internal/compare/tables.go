package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/render"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// The text and the Markdown form share these tables and sentences.

func (d *Diff) intro() []string {
	var changes []string
	for _, change := range d.Settings {
		changes = append(changes, change.String())
	}
	lines := []string{"No recorded setting changed."}
	if len(changes) > 0 {
		lines[0] = "Changed: " + words.List(changes, len(changes)) + "."
	}
	switch {
	case len(d.Times) == 0:
	case d.Tested:
		lines = append(lines, fmt.Sprintf("Medians of %d and %d samples; ~ is a change within the noise. Each bar is the sample with the median wall time.", d.Before.Samples, d.After.Samples))
	default:
		lines = append(lines, fmt.Sprintf("The change is untested: the sides have %d and %d samples, and a test needs %d each.",
			d.Before.Samples, d.After.Samples, MinSamples))
	}
	return lines
}

func (d *Diff) bars() (bars []render.Bar) {
	for i, side := range []*Side{d.before, d.after} {
		if len(side.Samples) > 0 {
			bars = append(bars, render.Bar{Label: []string{"before", "after"}[i], Rows: side.median()})
		}
	}
	return bars
}

func (e *Estimate) millis() float64 {
	if e == nil {
		return 0
	}
	return e.MS
}

func (e *Estimate) cells() []string {
	if e == nil {
		return []string{"-", ""}
	}
	spread := ""
	if e.Low != nil && e.MS > 0 {
		spread = fmt.Sprintf("+-%.0f%%", 100*max(e.MS-*e.Low, *e.High-e.MS)/e.MS)
	}
	return []string{fmt.Sprintf("%.2f", e.MS), spread}
}

func (d *Diff) timeTable() [][]string {
	if len(d.Times) == 0 {
		return nil
	}
	wall := d.Times[0]
	rows := [][]string{{"ms", "before", "", "after", "", "change", "", ""}}
	for _, c := range d.Times {
		name, largest := c.Name, max(c.Before.millis(), c.After.millis())
		if (timeline.Row{Name: name}).IsPhase() {
			if name = "  " + strings.TrimPrefix(name, "wire."); 20*largest < max(wall.Before.millis(), wall.After.millis()) {
				continue
			}
		}
		if largest == 0 && name != Wall || name == Active && c.Before.millis() == wall.Before.millis() && c.After.millis() == wall.After.millis() {
			continue
		}
		rows = append(rows, slices.Concat([]string{name}, c.Before.cells(), c.After.cells(), c.cells()))
	}
	return rows
}

func (c Change) cells() []string {
	cells := []string{"-", "", ""}
	if c.P != nil {
		cells[2] = fmt.Sprintf("p=%.3f", *c.P)
	}
	switch {
	case c.DeltaMS == nil:
	case c.P != nil && !c.Significant:
		cells[0] = "~"
	default:
		if cells[0] = fmt.Sprintf("%+.2f", *c.DeltaMS); c.Before.MS > 0 {
			cells[1] = fmt.Sprintf("%+.0f%%", 100**c.DeltaMS/c.Before.MS)
		}
	}
	return cells
}

func countRow(name string, before, after maybe.Int) []string {
	change := "-"
	if before.Known() && after.Known() {
		if change = render.Number(maybe.Of(max(after.N()-before.N(), before.N()-after.N()))); after.N() > before.N() {
			change = "+" + change
		} else if after.N() < before.N() {
			change = "-" + change
		}
	}
	return []string{name, render.Number(before), render.Number(after), change}
}

func (d *Diff) countTable() [][]string {
	rows := [][]string{{"", "before", "after", "change"}}
	for _, c := range d.Times {
		var before, after maybe.Int
		if c.Before != nil {
			before = c.Before.Bytes
		}
		if c.After != nil {
			after = c.After.Bytes
		}
		if before.N()+after.N() > 0 && !(timeline.Row{Name: c.Name}).IsPhase() {
			rows = append(rows, countRow(c.Name+" bytes", before, after))
		}
	}
	add := func(name string, get func(Totals) maybe.Int) {
		if before, after := get(d.Before), get(d.After); before.Known() || after.Known() {
			rows = append(rows, countRow(name, before, after))
		}
	}
	add("peak in flight", func(t Totals) maybe.Int { return t.Occupancy.Peak })
	if before, after := d.Before.Occupancy.Mean, d.After.Occupancy.Mean; before != nil && after != nil {
		rows = append(rows, []string{"mean in flight", fmt.Sprintf("%.2f", *before), fmt.Sprintf("%.2f", *after),
			fmt.Sprintf("%+.2f", math.Round(100*(*after-*before))/100)})
	}
	add("calls", func(t Totals) maybe.Int { return t.Wire.Calls.Plus(t.Tool.Calls) })
	add("errors", func(t Totals) maybe.Int { return t.Wire.Errors.Plus(t.Tool.Errors) })
	add("input tokens", func(t Totals) maybe.Int { return t.Wire.InputTokens })
	add("output tokens", func(t Totals) maybe.Int { return t.Wire.OutputTokens })
	if len(rows) == 1 {
		return nil
	}
	return rows
}

// ending returns the sentences on the prompt's files and on the gate.
func (d *Diff) ending() (lines []string) {
	const most = 4
	for i, paths := range [][]string{d.Entered, d.Left} {
		if len(paths) > 0 {
			lines = append(lines, fmt.Sprintf("%s %s the prompt: %s",
				words.Count(len(paths), "file"), []string{"entered", "left"}[i], words.List(paths, most)))
		}
	}
	if d.Entered != nil && len(lines) == 0 {
		lines = append(lines, "The same files are in both prompts.")
	}
	if d.Gate != nil {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("Gate: %s: %s", d.Gate.Outcome, strings.Join(d.Gate.Reasons, "; ")), ": ")+".")
	}
	return lines
}
