package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

// chooseTurn returns the spans that --trace asks for: the slowest turn, or the
// turn that a trace is part of. A trace that holds no turn, as a health check
// does, or several, as a command's can, is taken as it is.
func chooseTurn(spans []*span.Span, id string) ([]*span.Span, error) {
	run := analysis.Run{Timeline: timeline.Analyze(spans)}
	if strings.EqualFold(id, "slowest") {
		return slowestTurn(&run, spans)
	}
	trace, err := findTrace(run.Timeline, id)
	if err != nil {
		return nil, err
	}
	turns := map[int32]bool{}
	for _, n := range run.Nodes {
		if n.Trace == trace && n.Turn != span.None {
			turns[n.Turn] = true
		}
	}
	if len(turns) != 1 {
		return ofTrace(spans, trace), nil
	}
	return ofTurn(run.Timeline, spans, slices.Collect(maps.Keys(turns))[0]), nil
}

func slowestTurn(run *analysis.Run, spans []*span.Span) ([]*span.Span, error) {
	if slowest, count := run.SlowestTurns(1); count > 0 {
		return ofTurn(run.Timeline, spans, int32(slices.Index(run.Turns, slowest[0]))), nil
	}
	if len(spans) == 0 {
		return nil, errors.New("there is no trace to choose from")
	}
	// Without a call or a stage there are no turns, only traces.
	longest := slices.MaxFunc(run.Nodes, func(a, b tree.Node) int { return cmp.Compare(a.Length(), b.Length()) })
	return ofTrace(spans, longest.Trace), nil
}

// findTrace takes an id, its start, or Jaeger's form without the leading zeros.
func findTrace(t *timeline.Timeline, id string) (found span.TraceID, err error) {
	prefix := strings.TrimPrefix(strings.ToLower(id), "0x")
	matched := false
	for root := range tree.Children(t.Nodes, span.None) {
		trace := t.Nodes[root].Trace
		text := trace.String()
		if !strings.HasPrefix(text, prefix) && strings.TrimLeft(text, "0") != strings.TrimLeft(prefix, "0") {
			continue
		}
		if matched && trace != found {
			return found, fmt.Errorf("more than one trace's id starts with %q", id)
		}
		found, matched = trace, true
	}
	if !matched {
		return found, fmt.Errorf("there is no trace %q among the %s", id, words.Count(len(t.Turns), "turn"))
	}
	return found, nil
}

func ofTrace(spans []*span.Span, trace span.TraceID) []*span.Span {
	return slices.DeleteFunc(spans, func(s *span.Span) bool { return s.Trace != trace })
}

// ofTurn returns a turn's spans as they were read, before any repair. Only a turn
// of a command is not made of whole traces, and is cut out of them.
func ofTurn(t *timeline.Timeline, spans []*span.Span, turn int32) []*span.Span {
	if t.Turns[turn].Joined {
		return t.SpansByTurn()[turn]
	}
	traces := map[span.TraceID]bool{}
	for _, n := range t.Nodes {
		if n.Turn == turn {
			traces[n.Trace] = true
		}
	}
	return slices.DeleteFunc(spans, func(s *span.Span) bool { return !traces[s.Trace] })
}
