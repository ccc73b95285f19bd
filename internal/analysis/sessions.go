package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Session is one conversation with one agent, as far as it is in the run.
type Session struct {
	ID, Agent, Version, Project string
	Start, End                  int64
	Turns                       []*timeline.Turn
	Active                      time.Duration // the sum of its turns' own
	Cost                        maybe.Int
}

// Sessions returns the sessions that the run's turns name, by start.
func (r *Run) Sessions() (all []*Session) {
	byID := map[string]*Session{}
	for i := range r.Turns {
		turn := &r.Turns[i]
		if turn.Session == "" {
			continue
		}
		s := byID[turn.Session]
		if s == nil {
			s = &Session{ID: turn.Session, Agent: turn.Agent, Project: turn.Project, Start: turn.Start}
			byID[s.ID], all = s, append(all, s)
		}
		s.Version, s.End, s.Turns = cmp.Or(turn.Version, s.Version), max(s.End, turn.End), append(s.Turns, turn)
		s.Active, s.Cost = s.Active+turn.Active(), s.Cost.Plus(turn.Cost)
	}
	return all
}

// parts are the spans of a run that are to be analysed apart, and then added up.
type parts struct {
	runs   []passes.Passes // each of stagebar run, or else all that is no log
	logged []*span.Span
}

func splitParts(spans []*span.Span) (p parts) {
	isLogged := func(s *span.Span) bool { return s.Has(span.Logged) }
	others := spans
	if slices.ContainsFunc(spans, isLogged) {
		p.logged, others = spans[:0], nil
		for _, s := range spans {
			if isLogged(s) {
				p.logged = append(p.logged, s)
			} else {
				others = append(others, s)
			}
		}
	}
	if len(others) > 0 || len(p.logged) == 0 {
		p.runs = passes.SplitRuns(others)
	}
	return p
}

// shown returns the spans of each run's shown pass, and then those of the logs.
func (p parts) shown() (shown [][]*span.Span) {
	for _, run := range p.runs {
		rows := make([]timeline.Rows, len(run.Whole))
		for i := 0; len(run.Whole) > 1 && i < len(rows); i++ {
			rows[i] = timeline.Analyze(run.Whole[i]).Rows
		}
		shown = append(shown, run.Whole[MedianPass(rows)])
	}
	if len(p.logged) > 0 {
		shown = append(shown, p.logged)
	}
	return shown
}

// ShownParts returns the spans that a report of them all would show, in parts that are each analysed alone.
func ShownParts(spans []*span.Span) [][]*span.Span { return splitParts(slices.Clone(spans)).shown() }

// noteGapsOfLogs says what the logs leave unsaid of the turns that are shown.
func (r *Run) noteGapsOfLogs() {
	var skipped, missing, uncounted, doubtful, untimed int64
	var agents []string
	for i := range r.Nodes {
		n := &r.Nodes[i]
		if !n.Has(span.Logged) {
			continue
		}
		facts := n.Facts()
		skipped += facts.Skipped.N()
		if r.Untold[facts.Agent] != "" && !slices.Contains(agents, facts.Agent) {
			agents = append(agents, facts.Agent)
		}
		switch {
		case n.Kind == work.ModelCall && facts.InputTokens.Known() && !facts.OutputTokens.Known():
			uncounted++
		case n.Kind != work.ToolCall:
		case facts.Command == work.SubAgentWork && !n.Has(span.Polls) && !r.holdsModelCall(int32(i)):
			missing++
		case n.Has(span.MayHaveWaited):
			doubtful++
		case n.Has(span.Untimed):
			untimed++
		}
	}
	note := func(count int64, noun, format string) {
		if count > 0 {
			r.note(LogNote + fmt.Sprintf(format, words.Count(count, noun)))
		}
	}
	note(skipped, "unknown line", " has %s, left unread.")
	note(missing, "sub-agent", " is missing for %s, whose calls and tokens are left out.")
	note(uncounted, "model call", " does not count the output of %s, so tokens and cost leave that out.")
	note(doubtful, "tool call", " cannot tell a person's approval from the tool's own time, for %s.")
	note(untimed, "tool call", " shows a wait, but not the tool's own time, for %s past a timeout.")
	for _, agent := range agents {
		r.note(LogNote + " " + r.Untold[agent])
	}
}

// LogNote begins each note on what a log leaves unsaid.
const LogNote = "The log"

func (r *Run) holdsModelCall(node int32) bool {
	return slices.ContainsFunc(r.Nodes[node:r.Nodes[node].Last+1],
		func(n tree.Node) bool { return n.Kind == work.ModelCall })
}
