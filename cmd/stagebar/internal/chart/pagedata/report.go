package pagedata

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// mostSteps bounds the steps of one graph of the calls in flight.
const mostSteps = 20_000

// Report is what the text says of the run, of a session or of a turn.
type Report struct {
	Headline []string `json:"headline,omitempty"`
	Findings string   `json:"findings,omitempty"` // HTML
	Tables   string   `json:"tables,omitempty"`   // HTML
	Leads    []Lead   `json:"leads,omitempty"`    // one for each finding

	Times map[overview.Kind]time.Duration `json:"times"`
	// Steps has pairs of the time since the last step, and the calls in flight from then on. The
	// first counts from the run's start. If IsCoarse, each stands for the peak of several.
	Steps    []int64 `json:"steps,omitempty"`
	IsCoarse bool    `json:"isCoarse,omitempty"`
}

// Lead says where a finding's evidence is.
type Lead struct {
	ID string `json:"id"` // with its project, if it is of one
	// Call is the kind and the number of the call that it names, if any, as in "model-3".
	Call    string `json:"call,omitempty"`
	Turn    int    `json:"turn,omitempty"`
	Session string `json:"session,omitempty"`
}

// reportOf leaves out the words.
func (b *builder) reportOf(part *analysis.Run, found []evidence) Report {
	report := Report{Times: map[overview.Kind]time.Duration{}}
	eachOwner(part.Timeline, func(o Owner, length time.Duration, _ int) { report.Times[o.Kind] += length })
	for _, e := range found {
		lead := Lead{ID: plain(e.id)}
		if e.project != "" {
			lead.ID += " in " + plain(e.project)
		}
		if e.first != tree.None {
			turn := &b.Turns[b.Calls[e.first].Turn]
			lead.Call, lead.Turn, lead.Session = b.CallID(e.first), turn.Number, plain(turn.Session)
		}
		report.Leads = append(report.Leads, lead)
	}
	steps := part.Occupancy
	if report.IsCoarse = len(steps) > mostSteps; report.IsCoarse {
		steps = peaksOf(steps)
	}
	var last int64
	for _, step := range steps {
		at := offset(part.Start+int64(step.At), b.Start)
		report.Steps, last = append(report.Steps, at-last, int64(step.InFlight)), at
	}
	return report
}

// peaksOf makes one step of each few, with their peak. The last, to zero, stays.
func peaksOf(steps timeline.Steps) (peaks timeline.Steps) {
	for few := range slices.Chunk(steps[:len(steps)-1], len(steps)/mostSteps+1) {
		peaks = append(peaks, timeline.Step{At: few[0].At, InFlight: few.Peak()})
	}
	return append(peaks, steps[len(steps)-1])
}

// describePart returns the report of some turns, as if they were all that there is.
func (b *builder) describePart(turns ...int) (Report, []evidence, error) {
	var spans []*span.Span
	for _, turn := range turns {
		spans = append(spans, b.spans[turn]...)
	}
	part := b.OfSpans(spans)
	found := b.evidenceOf(part)
	report, d := b.reportOf(part, found), document.Describe(part)
	for _, text := range d.Headline {
		report.Headline = append(report.Headline, words.Plain(text))
	}
	var err error
	report.Findings, report.Tables, err = b.render(part, d)
	return report, found, err
}
