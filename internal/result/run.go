package result

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/findings"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/rank"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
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
}

// Context is what is known of a run beside its spans.
type Context struct {
	Settings map[string]string
	Lost     Lost
	Notes    []string
	Files    []File
	Since    int64 // Unix nanoseconds; what came before is in an earlier run
	Running  bool  // the process was still recording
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
	// A session's root span can be weeks older than this run, whose stages would
	// then seem to be a sliver of it.
	for i, s := range spans {
		if s.Stage == names.NoStage && s.Start < r.Since {
			spans[i] = new(*s)
			spans[i].Start = min(r.Since, s.Closes())
		}
	}
	passes, interrupted := span.SplitPasses(spans)
	for _, pass := range interrupted {
		t := timeline.Analyze(pass)
		r.AllPasses.add(t)
		r.Interrupted = append(r.Interrupted, t)
	}
	if len(passes) > 1 {
		rows := make([]timeline.Rows, len(passes))
		for i, pass := range passes {
			t := timeline.Analyze(pass)
			rows[i] = t.Rows
			r.AllPasses.add(t)
		}
		r.SetPasses(rows)
		r.Timeline = timeline.Analyze(passes[r.Shown-1])
	} else {
		if len(passes) == 1 {
			spans = passes[0]
		}
		r.Timeline = timeline.Analyze(spans)
		r.AllPasses.add(r.Timeline)
	}
	r.Findings = findings.Of(r.Timeline, r.IsMock())
	return r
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
		case n.Stage == names.NoStage && n.Pass == 0:
		case n.Has(span.Unfinished):
			trouble.Unfinished++
		case n.Has(span.Failed):
			trouble.Errors++
		}
	}
}

// IsMock reports whether the run's server was the mock.
func (r *Run) IsMock() bool { return r.Settings[names.SettingEndpoint] == names.EndpointMock }

// SlowestTurns returns up to most of the run's turns, the slowest first, and how
// many it has. A command's root span with nothing in it is no turn of the agent.
func (r *Run) SlowestTurns(most int) (slowest []timeline.Turn, count int) {
	for _, turn := range r.Turns {
		if root := &r.Nodes[turn.Root]; len(r.Turns) > 1 && root.Pass > 0 && root.Last == turn.Root {
			continue
		}
		count++
		slowest = rank.Keep(slowest, turn, most, func(a, b timeline.Turn) int {
			return cmp.Or(cmp.Compare(b.Wall(), a.Wall()), cmp.Compare(a.Root, b.Root))
		})
	}
	return slowest, count
}

// PromptTokens returns the estimate that was made of the packed prompt, if any.
func (r *Run) PromptTokens() (tokens maybe.Int) {
	for _, n := range r.Nodes {
		if n.Kind == names.NoCall && n.Name == names.SpanTokens {
			tokens = tokens.Plus(n.Facts().InputTokens)
		}
	}
	return tokens
}
