package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// Run is a measured run. Where the work was repeated, its timeline is that of one
// real pass, the lower median by wall time, so that its sums hold.
type Run struct {
	*timeline.Timeline
	Context
	Findings []findings.Finding
	Passes   []timeline.Rows
	Shown    int // the pass in the timeline, from 1
	// AllPasses counts what went wrong in every pass, and not only the one shown.
	AllPasses Trouble
	// Interrupted has the passes that did not run to their end, and count for no median.
	Interrupted []*timeline.Timeline
	// Bare says that the run came from CSV files, and has only rows or occupancy.
	Bare bool

	passSpans [][]*span.Span // where there are several
	prices    *price.List
}

// Context is what is known of a run beside its spans.
type Context struct {
	Agents findings.Agents // the advice for each known coding agent
	// Untold has what each agent's log never tells, by its command. A text goes on from [LogNote].
	Untold map[string]string
	Prices price.Table // the user's own
	// Titles has the agent's own title of each session, if the user has asked for them. No file gets them.
	Titles   map[string]string
	Settings map[string]string
	Noted    map[string]string // what stagebar noted by itself, such as the endpoint
	Lost     Lost
	Notes    []string
	Files    []File
	Since    int64 // Unix nanoseconds; what came before is in an earlier run
	// Unwritten counts the spans that the recording had, and that these lack, since the disk did not take them.
	Unwritten  int64
	Incomplete bool // its source has left spans out, so no finding can rest on the others
	Running    bool // the process was still recording
}

// Lost counts the spans that did not reach trace.jsonl, and the collector.
type Lost struct {
	Local   maybe.Int `json:"local"`
	Forward maybe.Int `json:"forward"`
}

// Trouble counts the calls, stages and passes that did not end well.
type Trouble struct {
	Errors       int `json:"errors"`
	Unfinished   int `json:"unfinished"`
	WithoutCalls int `json:"without_calls"` // passes that made no call
}

// New analyses spans, and takes the slice over.
func New(spans []*span.Span, context Context) *Run {
	r := &Run{Context: context}
	r.separateNoted()
	// A session's root span can be weeks older than this run, whose stages would
	// then seem to be a sliver of it.
	for i, s := range spans {
		if s.Stage == work.NoStage && s.Start < r.Since {
			spans[i] = new(*s)
			spans[i].Start = min(r.Since, s.Closes())
		}
	}
	r.prices = price.NewList(r.Prices)
	if p := splitParts(spans); len(p.runs) == 1 && len(p.logged) == 0 {
		r.analyzePasses(p.runs[0])
	} else {
		if slices.ContainsFunc(p.runs, func(run passes.Passes) bool { return len(run.Whole) > 1 }) {
			r.note("Of a run whose work was repeated, only the median pass is counted.")
		}
		r.Timeline = timeline.AnalyzeParts(p.shown())
		r.AllPasses.add(r.Timeline)
	}
	r.Price(r.prices)
	r.noteGapsOfLogs()
	r.noteUnknown()
	if r.Unwritten > 0 {
		r.disownGaps()
	} else if !r.Incomplete {
		r.Findings = findings.Of(r.Timeline, r.setting())
	}
	return r
}

func (r *Run) analyzePasses(split passes.Passes) {
	r.noteMisplaced(split)
	var folders []timeline.Folder // They are counted after the last pass, and hold for all.
	for _, pass := range split.Interrupted {
		t := timeline.Analyze(pass)
		folders = append(folders, t.LargeFolders...)
		r.AllPasses.add(t)
		r.Interrupted = append(r.Interrupted, t)
	}
	rows := make([]timeline.Rows, len(split.Whole))
	for i, pass := range split.Whole {
		r.Timeline = timeline.Analyze(pass)
		rows[i], folders = r.Rows, append(folders, r.LargeFolders...)
		r.AllPasses.add(r.Timeline)
	}
	r.SetPasses(rows)
	if len(r.Passes) > 0 {
		// Analysing one again costs less than keeping them all.
		r.passSpans, r.Timeline = split.Whole, timeline.Analyze(split.Whole[r.Shown-1])
	}
	r.LargeFolders = folders
}

// disownGaps is for a trace with spans missing. The time that they had would pass for the
// agent's start-up or shutdown, and any finding would rest on the part that is left.
func (r *Run) disownGaps() {
	r.note("The disk was full, or could not be written, while this run was recorded. " +
		"The time of the lost spans is unknown, " +
		"so there are no findings.")
	isGap := func(o timeline.Owner) bool {
		gaps := []string{work.OwnerStartUp, work.OwnerShutdown, work.OwnerUnknown}
		return o.Stage == work.Other && slices.Contains(gaps, o.Name)
	}
	if at := slices.IndexFunc(r.Owners, isGap); at >= 0 { // the largest, so the order holds or nearly
		unknown := timeline.Owner{Stage: work.Other, Name: work.OwnerUnknown}
		for _, o := range r.Owners {
			if isGap(o) {
				unknown.Time += o.Time
			}
		}
		r.Owners = slices.Insert(slices.DeleteFunc(r.Owners, isGap), at, unknown)
	}
}

// Pass returns the timeline of a whole pass, from 0. Work that was done once has pass 0.
func (r *Run) Pass(i int) *timeline.Timeline {
	if len(r.passSpans) == 0 || i == r.Shown-1 {
		return r.Timeline
	}
	return timeline.Analyze(r.passSpans[i])
}

// separateNoted moves what stagebar noted by itself out of the user's settings.
func (r *Run) separateNoted() {
	r.Settings, r.Noted = maps.Clone(r.Settings), map[string]string{}
	for setting, value := range r.Settings {
		if key, noted := strings.CutPrefix(setting, names.NotedPrefix); noted {
			r.Noted[key] = value
			delete(r.Settings, setting)
		}
	}
	r.noteTape()
}

func (r *Run) noteTape() {
	if tape := r.Noted[names.NotedTape]; tape != "" {
		r.note(fmt.Sprintf("The model was replayed from the tape %s, at pace %s.",
			tape, cmp.Or(r.Noted[names.NotedPace], "1")))
	}
}

func (r *Run) noteMisplaced(split passes.Passes) {
	if split.Backdated > 0 {
		r.note(fmt.Sprintf("Backdated to before their pass, and counted from its start: %s.",
			words.Count(split.Backdated, "span")))
	}
	if split.Stray > 0 {
		r.note(fmt.Sprintf("Dated before the first pass, and left out: %s.", words.Count(split.Stray, "span")))
	}
}

// note adds a note, unless the run's saved summary has brought it along.
func (r *Run) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(slices.Clip(r.Notes), text)
	}
}

// SetPasses keeps the passes, if there are several, and chooses the one to show.
func (r *Run) SetPasses(passes []timeline.Rows) {
	if len(passes) > 1 {
		r.Passes, r.Shown = passes, MedianPass(passes)+1
	}
}

// MedianPass returns the index of the lower median by wall time.
func MedianPass(passes []timeline.Rows) int {
	order := make([]int, len(passes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(passes[a].Wall(), passes[b].Wall()) })
	return order[(len(order)-1)/2]
}

func (trouble *Trouble) add(t *timeline.Timeline) {
	if len(t.Calls) == 0 {
		trouble.WithoutCalls++
	}
	for _, n := range t.Nodes {
		switch {
		case n.Stage == work.NoStage && !n.Has(span.Pass):
		case n.Has(span.Unfinished):
			trouble.Unfinished++
		case n.Has(span.Failed):
			trouble.Errors++
		}
	}
}

// IsMock reports whether the run's server was the mock.
func (r *Run) IsMock() bool { return r.Settings[names.SettingEndpoint] == names.EndpointMock }

func (r *Run) setting() findings.Setting {
	// A tape at another pace has no real model's times either.
	madeUp := r.IsMock() || cmp.Or(r.Noted[names.NotedPace], "1") != "1"
	return findings.Setting{
		Mock: madeUp, Agent: r.Noted[names.NotedAgent], Agents: r.Agents, Prices: r.prices, Top: r.Noted[names.NotedTop],
	}
}

// SlowestTurns returns up to most of the run's turns, by active time, and how many it has.
func (r *Run) SlowestTurns(most int) (slowest []timeline.Turn, count int) {
	for _, turn := range r.Turns {
		slowest = rank.Keep(slowest, turn, most, func(a, b timeline.Turn) int {
			return cmp.Or(cmp.Compare(b.Active(), a.Active()), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Root, b.Root))
		})
	}
	return slowest, len(r.Turns)
}

// PromptTokens returns the estimate that was made of the packed prompt, if any.
func (r *Run) PromptTokens() (tokens maybe.Int) {
	for _, n := range r.Nodes {
		if n.Kind == work.NoCall && n.Name == names.SpanTokens {
			tokens = tokens.Plus(n.Facts().InputTokens)
		}
	}
	return tokens
}

// OfCodingAgent reports whether the run is that of a known coding agent.
func (r *Run) OfCodingAgent() bool {
	return r.Noted[names.NotedAgent] != "" || slices.ContainsFunc(r.Turns,
		func(t timeline.Turn) bool { return t.Agent != "" })
}
