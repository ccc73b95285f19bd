package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// TurnsByTime returns the turns' indices, from the least active time to the most.
// Of equal turns the earliest counts as the slowest, as for --trace slowest.
func (r *Run) TurnsByTime() []int {
	order, active := make([]int, len(r.Turns)), make([]time.Duration, len(r.Turns))
	for i := range r.Turns {
		order[i], active[i] = i, r.Turns[i].Active()
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(active[a], active[b]), cmp.Compare(b, a)) })
	return order
}

// MainCallees returns, for each stage, the model or tool whose calls took the longest in a turn.
func (r *Run) MainCallees(turn int) (main [work.Idle + 1]string) {
	type key struct {
		stage work.Stage
		name  string
	}
	totals := map[key]time.Duration{}
	for _, c := range r.Calls {
		if int(c.Turn) != turn || IsToolsRequest(c.Node) {
			continue
		}
		k := key{c.Stage, CallName(c.Node)}
		totals[k] += c.Length()
		if totals[k] > totals[key{c.Stage, main[c.Stage]}] || main[c.Stage] == "" {
			main[c.Stage] = k.name
		}
	}
	return main
}

// TurnPeak returns the most calls that any one turn had in flight.
func (r *Run) TurnPeak() (peak int) {
	for i := range r.Turns {
		peak = max(peak, int(r.Turns[i].Peak))
	}
	return peak
}

// OfSpans returns the run that some of this one's spans make alone, such as a
// turn's. What is known only of the whole run is left out.
func (r *Run) OfSpans(spans []*span.Span) *Run {
	part := &Run{Timeline: timeline.Analyze(spans),
		Context: Context{Agents: r.Agents, Settings: r.Settings, Noted: r.Noted}}
	part.LargeFolders = r.LargeFolders
	part.Interactive, part.Untold = r.Interactive, r.Untold
	part.AllPasses.add(part.Timeline)
	part.prices = r.prices
	part.Price(r.prices)
	part.noteTape()
	part.noteGapsOfLogs()
	if !r.Incomplete && r.Unwritten == 0 { // Else any part may be the one that lacks spans.
		part.Findings = findings.Of(part.Timeline, r.setting())
	}
	return part
}
