package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

// chooseTurn returns the spans that --trace asks for: the slowest turn, or the
// turn that a trace is part of.
func chooseTurn(spans []*span.Span, id string) ([]*span.Span, error) {
	run := analysis.Run{Timeline: timeline.Analyze(spans)}
	if strings.EqualFold(id, "slowest") {
		return slowestTurn(&run, spans)
	}
	trace, err := findTrace(run.Timeline, id)
	if err != nil {
		return nil, err
	}
	return run.Partition.SelectTrace(spans, trace), nil
}

func slowestTurn(run *analysis.Run, spans []*span.Span) ([]*span.Span, error) {
	if slowest, count := run.SlowestTurns(1); count > 0 {
		return run.Partition.SelectTurn(spans, int32(slices.Index(run.Turns, slowest[0]))), nil
	}
	if len(spans) == 0 {
		return nil, errors.New("there is no trace to choose from")
	}
	// Without a call or a stage there are no turns, only traces.
	longest := slices.MaxFunc(run.Nodes, func(a, b tree.Node) int { return cmp.Compare(a.Length(), b.Length()) })
	return run.Partition.SelectTrace(spans, longest.Trace), nil
}

// findTrace takes an id, its start, or Jaeger's form without the leading zeros.
func findTrace(t *timeline.Timeline, id string) (found span.TraceID, err error) {
	prefix := strings.TrimPrefix(strings.ToLower(id), "0x")
	matched := false
	for root := range tree.Children(t.Nodes, tree.None) {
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
