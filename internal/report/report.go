package report

import (
	"io"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

// twoScreens is the number of lines that a report tries to stay within.
const twoScreens = 68

// limits is how much of each list a report shows.
type limits struct{ stages, owners, graph, callees, calls, folders, findings int }

// A report uses the first of these with which it fits.
var allLimits = []limits{
	{stages: 40, owners: 16, graph: mostGraphLines, callees: 10, calls: 12, folders: 5, findings: 6},
	{stages: 30, owners: 14, graph: 12, callees: 10, calls: 8, folders: 5, findings: 4},
	{stages: 20, owners: 12, graph: 8, callees: 8, calls: 4, folders: 4, findings: 3},
	{stages: 12, owners: 10, graph: 6, callees: 8, calls: 0, folders: 3, findings: 3},
	{stages: 12, owners: 8, graph: 5, callees: 5, calls: 0, folders: 3, findings: 2},
	{stages: 9, owners: 6, graph: 4, callees: 3, calls: 0, folders: 2, findings: 1},
}

// WriteFile writes report.txt.
func WriteFile(w io.Writer, r *analysis.Run) error { return Write(w, r, screen.FullWidth) }

// Write writes the report for a terminal of that width.
func Write(w io.Writer, r *analysis.Run, width int) error {
	d, slowest := document.Describe(r), slowestCalls(r.Calls)
	// The limits are chosen at the full width, so that a narrow terminal loses nothing.
	most := allLimits[len(allLimits)-1]
	for _, candidate := range allLimits {
		if layOut(r, d, slowest, candidate, screen.FullWidth).Height() <= twoScreens {
			most = candidate
			break
		}
	}
	return layOut(r, d, slowest, most, width).Print(w)
}

// layOut puts the answer first, then where the time went, and then the details.
func layOut(r *analysis.Run, d *document.Document, slowest []timeline.Call, most limits, width int) *screen.Page {
	p := screen.NewPage(width)
	p.Fill("", "   ", d.Headline...)
	// A log always leaves something unsaid, which is not to keep its reader from the answer.
	first, last := d.Notes, []string(nil)
	if r.OfCodingAgent() && r.Command == tree.None && len(d.Findings) > 0 {
		first, last = last, first
	}
	for _, note := range first {
		p.Wrap("", note)
	}
	if len(d.Findings) > 0 {
		AddFinding(p, d.Findings[0])
	}
	p.Gap()
	AddBars(p, Bar{Rows: d.Bar})
	addStages(p, d.Stages, d.Bar.Wall(), most)
	addFacts(p, d.StageFacts)
	addOccupancy(p, r.Occupancy, most.graph)

	addRows(p, d.Callees, most.callees)
	addFacts(p, slices.Concat(d.CallFacts, d.PromptFacts))
	addRows(p, d.SubAgents, most.folders)
	addRows(p, d.Turns, d.Turns.Count)
	addFacts(p, d.TurnFacts)
	addCalls(p, r, notable(r, slowest, most.calls))
	addFiles(p, d, most.folders)
	if len(d.Settings) > 0 {
		p.Gap()
		p.Fill("settings  ", "  ", d.Settings...)
	}
	addOtherFindings(p, d.Findings, most.findings)
	if len(d.Findings) == 0 && r.Spans > 0 {
		p.Gap()
		p.Wrap("", document.NoFindings(r))
	}
	if len(last) > 0 {
		p.Gap()
		p.Wrap("", strings.Join(last, " "))
	}
	return p
}

// AddFinding adds something that a run shows, and what to do about it.
func AddFinding(p *screen.Page, f findings.Finding) {
	p.Gap()
	p.Wrap("", f.Text+" ["+f.ID+"]")
	p.Wrap("  next     ", f.Next)
	if f.Try != "" {
		p.Command("  try      ", f.Try)
	}
	if f.NotYet != "" {
		p.Wrap("  not yet  ", f.NotYet)
	}
}

// addOtherFindings adds those after the first, and names those for which there is no room.
func addOtherFindings(p *screen.Page, found []findings.Finding, most int) {
	var unshown []string
	for i := 1; i < len(found); i++ {
		f := found[i]
		if slices.ContainsFunc(found[:i], func(earlier findings.Finding) bool { return earlier.NotYet == f.NotYet }) {
			f.NotYet = ""
		}
		if i < most {
			AddFinding(p, f)
		} else {
			unshown = append(unshown, "["+f.ID+"]")
		}
	}
	if len(unshown) > 0 {
		p.Gap()
		p.Wrap("", "Also found: "+words.List(unshown, len(unshown))+". See --json, --html or "+layout.FileSummary+".")
	}
}

// addRows adds the first rows of a table. What a row has beyond its cells follows
// them, or takes the next line.
func addRows(p *screen.Page, t document.Table, most int) {
	shown := t.Rows[:min(len(t.Rows), most)]
	if len(shown) == 0 {
		return
	}
	grid := [][]string{slices.Clone(t.Head)}
	if len(shown) < t.Count {
		grid[0][0] += " (" + words.Number(len(shown)) + " of " + words.Number(t.Count) + ")"
	}
	for _, row := range shown {
		grid = append(grid, row.Cells)
	}
	lines := p.Columns(t.Layout, grid)
	p.Gap()
	p.Line("%s", lines[0])
	for i, row := range shown {
		line := lines[i+1] + "  " + row.More
		if row.More == "" || screen.Width(line) <= p.Width {
			p.Line("%s", line)
			continue
		}
		p.Line("%s", lines[i+1])
		p.Wrap("  ", row.More)
	}
}

// addFacts adds facts with their texts in one column.
func addFacts(p *screen.Page, facts []document.Fact) {
	width := 0
	for _, fact := range facts {
		if fact.Label != "" {
			width = max(width, len(fact.Label)+2)
		}
	}
	for _, fact := range facts {
		p.Wrap(screen.PadRight(fact.Label, width), fact.Text)
	}
}

func addFiles(p *screen.Page, d *document.Document, most int) {
	if len(d.FileFacts) > 0 {
		p.Gap()
	}
	addRows(p, d.Folders, most)
	addFacts(p, d.FileFacts)
	if d.Ignore != nil {
		p.Gap()
		p.Wrap("", d.Ignore.Text)
		p.Line("  %s", d.Ignore.Line)
	}
}
