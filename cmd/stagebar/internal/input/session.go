package input

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// chooseSessions returns the spans of the sessions that --project and --session ask for.
func (o Options) chooseSessions(spans []*span.Span) ([]*span.Span, error) {
	if o.Project == "" && o.Session == "" {
		return spans, nil
	}
	projects, sessions, chosen := map[string]bool{}, map[string]bool{}, map[span.TraceID]bool{}
	for _, s := range spans {
		facts := s.Facts()
		if !s.Has(span.Prompted) {
			continue
		}
		projects[facts.Project] = true
		inProject := o.Project == "" || strings.EqualFold(facts.Project, filepath.Base(o.Project))
		if inProject && strings.HasPrefix(strings.ToLower(facts.Conversation), strings.ToLower(o.Session)) {
			sessions[facts.Conversation], chosen[s.Trace] = true, true
		}
	}
	delete(projects, "")
	if sessions[o.Session] && len(sessions) > 1 { // It is a whole id, and the start of others.
		for _, s := range spans {
			if s.Has(span.Prompted) && s.Facts().Conversation != o.Session {
				delete(chosen, s.Trace)
			}
		}
		sessions = map[string]bool{o.Session: true}
	}
	switch {
	case len(sessions) == 0 && o.Session != "":
		return nil, fmt.Errorf("no session's id starts with %q; report --by session lists them", o.Session)
	case len(sessions) == 0:
		return nil, fmt.Errorf("there is no project %q; there %s", o.Project, listed(projects))
	case len(sessions) > 1 && o.Session != "":
		return nil, fmt.Errorf("more than one session's id starts with %q: there %s", o.Session, listed(sessions))
	}
	return keepWithRuns(spans, chosen), nil
}

func listed(names map[string]bool) string {
	if len(names) == 0 {
		return "is none in this input"
	}
	verb := "are "
	if len(names) == 1 {
		verb = "is "
	}
	return verb + words.List(slices.Sorted(maps.Keys(names)), 10)
}

// keepWithRuns keeps some traces. Under stagebar run a turn's processes are in another trace, so
// there the turn is cut out of its run.
func keepWithRuns(spans []*span.Span, chosen map[span.TraceID]bool) (kept []*span.Span) {
	if !slices.ContainsFunc(spans, func(s *span.Span) bool { return s.Has(span.Command) }) {
		return slices.DeleteFunc(spans, func(s *span.Span) bool { return !chosen[s.Trace] })
	}
	isChosen := func(s *span.Span) bool { return chosen[s.Trace] }
	for _, part := range analysis.ShownParts(spans) {
		isOther := func(s *span.Span) bool { return s.Has(span.Prompted) && !chosen[s.Trace] }
		switch {
		case !slices.ContainsFunc(part, isChosen):
		case !slices.ContainsFunc(part, isOther):
			kept = append(kept, part...)
		default:
			for _, turn := range timeline.Analyze(part).Partition.SpansByTurn() {
				if !slices.ContainsFunc(turn, isOther) && slices.ContainsFunc(turn, isChosen) {
					kept = append(kept, slices.DeleteFunc(turn, func(s *span.Span) bool { return s.Has(span.OneTurn) })...)
				}
			}
		}
	}
	return kept
}

// withoutTwiceRecorded leaves out each turn of a log that a run has too, since the run has seen more.
// Two records are of one model call if they overlap in time, and count the same tokens.
func withoutTwiceRecorded(spans []*span.Span) []*span.Span {
	measured := map[int64][]*span.Span{} // by input tokens
	for _, s := range spans {
		if tokens := s.Facts().InputTokens; s.Kind == work.ModelCall && !s.Has(span.Logged) && tokens.Known() {
			measured[tokens.N()] = append(measured[tokens.N()], s)
		}
	}
	if len(measured) == 0 {
		return spans
	}
	twice := map[span.TraceID]bool{}
	for _, s := range spans {
		overlaps := func(other *span.Span) bool { return other.Start < s.End && s.Start < other.End }
		if s.Kind == work.ModelCall && s.Has(span.Logged) &&
			slices.ContainsFunc(measured[s.Facts().InputTokens.N()], overlaps) {
			twice[s.Trace] = true
		}
	}
	return slices.DeleteFunc(spans, func(s *span.Span) bool { return twice[s.Trace] })
}
