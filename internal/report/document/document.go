package document

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

// mostRows bounds every table of a document. The text report shows far fewer.
const mostRows = 50

// Document is a run in words. It holds users' names as they are, so whoever shows
// it must make them safe for that place.
type Document struct {
	Headline []string
	Notes    []string // what a reader must know before trusting the figures
	Findings []findings.Finding
	Bar      timeline.Rows // all of the run or, if that is mostly idle, its active time
	Stages   []Stage       // the largest first

	Callees, SubAgents, Turns, Processes, Folders Table
	// Each of these goes with a part of the report: the stages, the calls, and so on.
	StageFacts, CallFacts, TurnFacts, PromptFacts, FileFacts []Fact

	Ignore   *IgnoreAdvice
	Settings []string // as key=value
}

// Table is rows under a heading for each column.
type Table struct {
	Layout string // as for [terminal.Page.Table]
	Head   []string
	Rows   []Row
	Count  int // of the rows that there would be without a limit
}

// Row is one row of a table.
type Row struct {
	Cells []string
	More  string // what fits no column
}

// Fact is a sentence or two under a short label.
type Fact struct{ Label, Text string }

// Describe puts a run into words.
func Describe(r *analysis.Run) *Document {
	d := &Document{Headline: headline(r), Notes: notes(r), Findings: r.Findings, Settings: settings(r)}
	d.describeStages(r)
	d.describeProcesses(r)
	d.describeCallees(r)
	d.describeSubAgents(r)
	d.describeTurns(r)
	d.describePrompts(r)
	d.describeFiles(r)
	return d
}

// Number returns a count for people, or a dash if it is unknown.
func Number(n maybe.Int) string {
	if !n.Known() {
		return "-"
	}
	return words.Number(n.N())
}

// Time returns a length in nanoseconds for people, or a dash if it is unknown.
func Time(nanoseconds maybe.Int) string {
	if !nanoseconds.Known() {
		return "-"
	}
	return words.Time(time.Duration(nanoseconds.N()))
}

// phrases collects the parts of a sentence that apply.
type phrases []string

func (p *phrases) add(applies bool, phrase string) {
	if applies {
		*p = append(*p, phrase)
	}
}

// Status returns a word for a call that needs one, and otherwise nothing.
func Status(c timeline.Call) string {
	switch {
	case c.Has(span.Unfinished):
		return c.Status()
	case c.Has(span.Failed | span.Interrupted):
		return c.ErrorType()
	case c.Has(span.Inferred):
		return "inferred"
	}
	return ""
}

// NoFindings returns what is said of a run in which no rule spoke.
func NoFindings(r *analysis.Run) string {
	if len(r.Turns) == 0 || r.AllPasses.Errors > 0 {
		return "No findings."
	}
	return "No findings. To rank what a change would buy, try stagebar whatif."
}
