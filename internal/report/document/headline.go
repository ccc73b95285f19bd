package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

// headline returns the size of the run in a few figures.
func headline(r *analysis.Run) []string {
	var parts phrases
	if sessions := r.Sessions(); len(sessions) == 1 && r.Command == tree.None {
		s := sessions[0]
		parts = phrases{words.Moment(time.Unix(0, s.Start))}
		parts.add(s.Project != "", s.Project)
		parts.add(true, strings.TrimSpace(s.Agent+" session "+s.ID))
		parts.add(r.Titles[s.ID] != "", strconv.Quote(r.Titles[s.ID]))
	}
	wall, active := r.Rows.Wall(), r.Rows.Active()
	parts.add(len(r.Rows) > 0, "wall "+words.Time(wall))
	parts.add(wall-active > wall/100, "active "+words.Time(active))
	if !r.Bare {
		var calls [work.HTTPCall + 1]int
		for _, c := range r.Calls {
			if !analysis.IsToolsRequest(c.Node) {
				calls[c.Kind]++
			}
		}
		parts.add(len(r.Turns) > 0, words.Count(len(r.Turns), "turn"))
		parts.add(len(r.Calls) == 0, "0 calls")
		parts.add(calls[work.ModelCall] > 0, words.Count(calls[work.ModelCall], "model call"))
		parts.add(calls[work.ToolCall] > 0, words.Count(calls[work.ToolCall], "tool call"))
		parts.add(calls[work.HTTPCall] > 0, words.Count(calls[work.HTTPCall], "request"))
	}
	peak := fmt.Sprint("peak in flight ", r.Occupancy.Peak())
	if len(r.Turns) > 1 && r.Occupancy.Peak() > 1 {
		peak += fmt.Sprintf(" over the run, %d in one turn", r.TurnPeak())
	}
	parts.add(!r.Bare || len(r.Occupancy) > 0, peak)
	return parts
}

func notes(r *analysis.Run) []string {
	var notes phrases
	if len(r.Passes) > 1 {
		notes = append(notes, passesNote(r.Passes))
	}
	for _, pass := range r.Interrupted {
		notes = append(notes, interruptedNote(pass))
	}
	spans := func(n int) string { return words.Count(n, "span") }
	hasModel := slices.ContainsFunc(r.Calls, func(c timeline.Call) bool { return c.Kind == work.ModelCall })
	trouble := r.AllPasses
	notes.add(r.Backwards > 0,
		fmt.Sprintf("Clock trouble: %s ended before starting, and took no time here.", spans(r.Backwards)))
	notes.add(!r.Bare && r.Spans == 0, "No spans were recorded.")
	notes.add(r.IsMock(), "The endpoint is the mock, so this measures no model.")
	if r.Command != tree.None && len(r.Turns) == 0 { // The only spans may be those of run itself.
		notes.add(!r.IsMock() && r.Spans > 0, "No model call was seen.")
	} else {
		notes.add(!r.IsMock() && r.Spans > 0 && !hasModel,
			fmt.Sprintf("There is no model call among the %s.", spans(r.Spans)))
	}
	notes.add(r.Unrelated > 0,
		fmt.Sprintf("Left out: %s of programs that the agent ran, such as a project's tests.", spans(r.Unrelated)))
	notes.add(r.Since != 0,
		fmt.Sprintf("This is only the last part of a long run. What came before %s is in the folder %s/.",
			time.Unix(0, r.Since).UTC().Format("2006-01-02 15:04:05 MST"), layout.DirEarlier))
	// A coding agent's tools fail as a matter of course, as when a test does. The calls' own line counts all failures.
	if trouble.Errors > 0 && (!r.OfCodingAgent() || len(r.Passes) > 1) {
		notes = append(notes,
			fmt.Sprintf("Failed: %s, counting calls, stages and whole passes.%s", spans(trouble.Errors), errorTypes(r)))
	}
	notes.add(trouble.Unfinished > 0 && len(r.Interrupted) == 0,
		fmt.Sprintf("Unfinished: %s, whose times are lower bounds.", spans(trouble.Unfinished)))
	notes.add(r.Lost.Local.N() > 0,
		fmt.Sprintf("Lost: %s did not reach %s.", words.Count(r.Lost.Local.N(), "span"), layout.FileTrace))
	notes.add(r.Lost.Forward.N() > 0,
		fmt.Sprintf("Not forwarded: %s did not reach the collector.", words.Count(r.Lost.Forward.N(), "span")))
	return append(notes, r.Notes...)
}

// errorTypes lists how the shown pass's spans failed, the commonest first.
func errorTypes(r *analysis.Run) string {
	counts := map[string]int{}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Has(span.Failed) && (n.IsWork() || n.Has(span.Pass)) && n.ErrorType() != names.ErrorOther {
			counts[n.ErrorType()]++
		}
	}
	if len(counts) == 0 {
		return ""
	}
	types := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return " Errors: " + words.List(types, 3) + "."
}

func passesNote(passes []timeline.Rows) string {
	walls := make([]time.Duration, len(passes))
	for i, pass := range passes {
		walls[i] = pass.Wall()
	}
	return fmt.Sprintf("By wall time, this is the median of %d passes, which took %s to %s.",
		len(walls), words.Time(slices.Min(walls)), words.Time(slices.Max(walls)))
}

func interruptedNote(pass *timeline.Timeline) string {
	var open []string
	for _, c := range pass.Calls {
		if c.Has(span.Unfinished) || c.ErrorType() == names.ErrorCanceled {
			open = append(open, fmt.Sprintf("%s (%s)", analysis.CallName(c.Node), words.Time(c.Length())))
		}
	}
	return fmt.Sprintf("One more pass was interrupted after %s, with %s open, and is not in these figures.",
		words.Time(pass.Rows.Wall()), cmp.Or(words.List(open, 3), "no call"))
}

func settings(r *analysis.Run) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		pairs = append(pairs, key+"="+r.Settings[key])
	}
	return pairs
}
