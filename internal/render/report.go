package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stagebar/stagebar/internal/findings"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// Report writes report.txt.
func Report(w io.Writer, r *result.Run) error { return ReportWidth(w, r, FullWidth) }

// ReportWidth writes the report for a terminal of that width.
func ReportWidth(w io.Writer, r *result.Run, width int) error {
	p := NewPage(width)
	summary := r.Summary()
	p.Fill("", "   ", Headline(r)...)
	for _, note := range Notes(r, summary) {
		p.Wrap("", note)
	}
	p.Gap()
	p.Bars(Bar{Rows: r.Rows})
	p.stages(r)
	if title, lines := Teeth(r.Occupancy, r.Occupancy.Peak(), p.Width); len(lines) > 0 {
		p.Gap()
		p.Line("%s", title)
		for _, line := range lines {
			p.Line("%s", line)
		}
	}
	p.calls(r, summary)
	p.turns(r)
	p.files(r)
	p.settings(r)
	p.findings(r)
	return p.Print(w)
}

// Headline returns the answer in a few figures.
func Headline(r *result.Run) (parts []string) {
	if wall := r.Rows.Wall(); len(r.Rows) > 0 {
		if parts = append(parts, "wall "+words.Time(wall)); 100*r.Rows.Active() < 99*wall {
			parts = append(parts, "active "+words.Time(r.Rows.Active()))
		}
	}
	if !r.Bare {
		calls, inTools := 0, 0
		for _, c := range r.Calls {
			if c.Kind == names.HTTPCall && c.Stage != names.Wire {
				inTools++
			} else {
				calls++
			}
		}
		text := words.Count(calls, "call")
		if inTools > 0 {
			text += fmt.Sprintf(" (+%d inside tools)", inTools)
		}
		parts = append(parts, text)
	}
	if peak := r.Occupancy.Peak(); !r.Bare || len(r.Occupancy) > 0 {
		if parts = append(parts, fmt.Sprint("peak in flight ", peak)); peak > 1 {
			parts = append(parts, fmt.Sprintf("mean %.2f", r.Occupancy.Mean()))
		}
	}
	return parts
}

// Notes returns what a reader must know before trusting the figures.
func Notes(r *result.Run, summary result.Summary) (notes []string) {
	note := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	if len(r.Passes) > 1 {
		walls := make([]time.Duration, len(r.Passes))
		for i, pass := range r.Passes {
			walls[i] = pass.Wall()
		}
		note(true, "By wall time, this is the median of %d passes, which took %s to %s.",
			len(walls), words.Time(slices.Min(walls)), words.Time(slices.Max(walls)))
	}
	for _, pass := range r.Interrupted {
		var open []string
		for _, c := range pass.Calls {
			if c.Has(span.Unfinished) || c.ErrorType() == names.ErrorCanceled {
				open = append(open, fmt.Sprintf("%s (%s)", c.Label(), words.Time(c.Length())))
			}
		}
		note(true, "One more pass was interrupted after %s, with %s open, and is not in these figures.",
			words.Time(pass.Rows.Wall()), cmp.Or(words.List(open, 3), "no call"))
	}
	note(r.Backwards > 0, "Clock trouble: %s ended before starting, and took no time here.", words.Count(r.Backwards, "span"))
	note(!r.Bare && r.Spans == 0, "No spans were recorded.")
	note(r.IsMock(), "The endpoint is the mock, so this measures no model.")
	note(!r.IsMock() && r.Spans > 0 && summary.Wire.ModelCalls.N() == 0,
		"There is no model call among the %s.", words.Count(r.Spans, "span"))
	note(r.AllPasses.Errors > 0, "Failed: %s, counting calls, stages and whole passes.", words.Count(r.AllPasses.Errors, "span"))
	note(r.AllPasses.Unfinished > 0 && len(r.Interrupted) == 0, "Unfinished: %s, whose times are lower bounds.",
		words.Count(r.AllPasses.Unfinished, "span"))
	note(r.Lost.Local.N() > 0, "Lost: %s did not reach %s.", words.Count(r.Lost.Local.N(), "span"), names.FileTrace)
	note(r.Lost.Forward.N() > 0, "Not forwarded: %s did not reach the collector.", words.Count(r.Lost.Forward.N(), "span"))
	return append(notes, r.Notes...)
}

func (p *Page) stages(r *result.Run) {
	const most = 40
	wall, meter := r.Rows.Wall(), max(p.Width-62, 6)
	var rows [][]string
	for _, row := range r.Rows {
		name := row.Name
		if row.IsPhase() {
			// A phase is worth a line only if it tells the wire's time apart.
			wire := r.Rows.Stage(names.Wire)
			if 50*row.Time < wire || 200*row.Time < wall || row.Time == wire && name == names.Unphased.Row() {
				continue
			}
			name = "  " + strings.TrimPrefix(name, "wire.")
		}
		if row.Time == 0 && (!r.Bare || row.IsPhase()) {
			continue
		}
		filled := portion(row.Time, wall, meter)
		rows = append(rows, []string{
			name, fmt.Sprintf("%.2f ms", words.Millis(row.Time)), words.Share(row.Time, wall),
			strings.Repeat("#", filled) + strings.Repeat(".", meter-filled), stageDetail(row),
		})
	}
	if len(rows) == 0 {
		return
	}
	p.Gap()
	p.Table("Lrrll", rows[:min(len(rows), most)])
	if len(rows) > most {
		p.Line("and %d more", len(rows)-most)
	}
	if other := r.Rows.Stage(names.Other); len(r.Unclaimed) > 0 && 20*other >= wall {
		var holders []string
		for _, holder := range r.Unclaimed[:min(len(r.Unclaimed), 3)] {
			if len(holders) == 0 || 20*holder.Time >= other {
				holders = append(holders, fmt.Sprintf("%s (%s)", clip(holder.Name, 48), words.Time(holder.Time)))
			}
		}
		p.Wrap("other is mostly in ", words.List(holders, len(holders)))
	}
}

func stageDetail(row timeline.Row) string {
	var details []string
	if row.Bytes.N() > 0 && !row.IsPhase() {
		details = append(details, words.Bytes(row.Bytes.N()))
	}
	if row.Files.Known() {
		details = append(details, words.Count(row.Files.N(), "file"))
	}
	return strings.Join(details, ", ")
}

func (p *Page) settings(r *result.Run) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		pairs = append(pairs, key+"="+r.Settings[key])
	}
	if len(pairs) > 0 {
		p.Gap()
		p.Fill("settings  ", "  ", pairs...)
	}
}

// Finding adds something that a run shows, and what to do about it.
func (p *Page) Finding(f findings.Finding) {
	p.Gap()
	p.Wrap("", f.Text+" ["+f.ID+"]")
	p.Wrap("  next     ", f.Next)
	if f.NotYet != "" {
		p.Wrap("  not yet  ", f.NotYet)
	}
}

func (p *Page) findings(r *result.Run) {
	for _, f := range r.Findings {
		p.Finding(f)
	}
	if len(r.Findings) == 0 && r.Spans > 0 {
		p.Gap()
		p.Wrap("", "No findings. To rank what a change would buy, try stagebar whatif.")
	}
}

// Number returns a count for people, or a dash if it is unknown.
func Number(n maybe.Int) string {
	if !n.Known() {
		return "-"
	}
	return humanize.Comma(n.N())
}
