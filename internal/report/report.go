package report

import (
	"io"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

// twoScreens is the number of lines that a report tries to stay within.
const twoScreens = 68

// limits is how much of each list a report shows.
type limits struct{ stages, owners, teeth, callees, calls, folders, findings int }

// A report uses the first of these with which it fits.
var allLimits = []limits{
	{stages: 40, owners: 16, teeth: mostTeeth, callees: 10, calls: 12, folders: 5, findings: 6},
	{stages: 30, owners: 14, teeth: 12, callees: 10, calls: 8, folders: 5, findings: 4},
	{stages: 20, owners: 12, teeth: 8, callees: 8, calls: 4, folders: 4, findings: 3},
	{stages: 12, owners: 10, teeth: 6, callees: 8, calls: 0, folders: 3, findings: 3},
	{stages: 12, owners: 8, teeth: 5, callees: 5, calls: 0, folders: 3, findings: 2},
	{stages: 9, owners: 6, teeth: 4, callees: 3, calls: 0, folders: 2, findings: 1},
}

// Report writes report.txt.
func Report(w io.Writer, r *analysis.Run) error { return ReportWidth(w, r, FullWidth) }

// ReportWidth writes the report for a terminal of that width.
func ReportWidth(w io.Writer, r *analysis.Run, width int) error {
	d, slowest := Describe(r), slowestCalls(r.Calls)
	// The limits are chosen at the full width, so that a narrow terminal loses nothing.
	most := allLimits[len(allLimits)-1]
	for _, candidate := range allLimits {
		if layOut(r, d, slowest, candidate, FullWidth).height() <= twoScreens {
			most = candidate
			break
		}
	}
	return layOut(r, d, slowest, most, width).Print(w)
}

// layOut puts the answer first, then where the time went, and then the details.
func layOut(r *analysis.Run, d *Document, slowest []timeline.Call, most limits, width int) *Page {
	p := NewPage(width)
	p.Fill("", "   ", d.Headline...)
	for _, note := range d.Notes {
		p.Wrap("", note)
	}
	if len(d.Findings) > 0 {
		p.Finding(d.Findings[0])
	}
	p.Gap()
	p.Bars(Bar{Rows: r.Rows})
	p.stages(d.Stages, r.Rows.Wall(), most)
	p.facts(d.StageFacts)
	p.occupancy(r.Occupancy, most.teeth)

	p.rows(d.Callees, most.callees)
	p.facts(slices.Concat(d.CallFacts, d.PromptFacts))
	p.rows(d.Turns, d.Turns.Count)
	p.facts(d.TurnFacts)
	p.calls(r, notable(r, slowest, most.calls))
	p.files(d, most.folders)
	if len(d.Settings) > 0 {
		p.Gap()
		p.Fill("settings  ", "  ", d.Settings...)
	}
	p.otherFindings(d.Findings, most.findings)
	if len(d.Findings) == 0 && r.Spans > 0 {
		p.Gap()
		p.Wrap("", NoFindings(r))
	}
	return p
}

// NoFindings returns what is said of a run in which no rule spoke.
func NoFindings(r *analysis.Run) string {
	if len(r.Turns) == 0 || r.AllPasses.Errors > 0 {
		return "No findings."
	}
	return "No findings. To rank what a change would buy, try stagebar whatif."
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

// otherFindings adds those after the first, and names those for which there is no room.
func (p *Page) otherFindings(found []findings.Finding, most int) {
	var unshown []string
	for i := 1; i < len(found); i++ {
		f := found[i]
		if slices.ContainsFunc(found[:i], func(earlier findings.Finding) bool { return earlier.NotYet == f.NotYet }) {
			f.NotYet = ""
		}
		if i < most {
			p.Finding(f)
		} else {
			unshown = append(unshown, "["+f.ID+"]")
		}
	}
	if len(unshown) > 0 {
		p.Gap()
		p.Wrap("", "Also found: "+words.List(unshown, len(unshown))+". See --json, --html or "+layout.FileSummary+".")
	}
}

// rows adds the first rows of a table. What a row has beyond its cells follows
// them, or takes the next line.
func (p *Page) rows(t Table, most int) {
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
	lines := p.columns(t.Layout, grid)
	p.Gap()
	p.Line("%s", lines[0])
	for i, row := range shown {
		line := lines[i+1] + "  " + row.More
		if row.More == "" || cells.StringWidth(line) <= p.Width {
			p.Line("%s", line)
			continue
		}
		p.Line("%s", lines[i+1])
		p.Wrap("  ", row.More)
	}
}

// facts adds facts with their texts in one column.
func (p *Page) facts(facts []Fact) {
	width := 0
	for _, fact := range facts {
		if fact.Label != "" {
			width = max(width, len(fact.Label)+2)
		}
	}
	for _, fact := range facts {
		p.Wrap(cells.FillRight(fact.Label, width), fact.Text)
	}
}

func (p *Page) files(d *Document, most int) {
	if len(d.FileFacts) > 0 {
		p.Gap()
	}
	p.rows(d.Folders, most)
	p.facts(d.FileFacts)
	if d.Ignore != nil {
		p.Gap()
		p.Wrap("", d.Ignore.Text)
		p.Line("  %s", d.Ignore.Line)
	}
}
