package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

// mostTurnDigits tells the number of a turn from the start of an id that happens to be all digits.
const mostTurnDigits = 6

// chooseTurn returns the spans that --trace asks for: a turn by its number, the slowest one, or the
// one that a trace is part of. The first two are of the pass that the report shows.
func chooseTurn(spans []*span.Span, id string) ([]*span.Span, error) {
	number, err := strconv.Atoi(id)
	isNumber := err == nil && number > 0 && id[0] != '0' && len(id) <= mostTurnDigits
	if isSlowest := strings.EqualFold(id, "slowest"); isSlowest || isNumber {
		shown := analysis.ShownPass(spans)
		run := analysis.Run{Timeline: timeline.Analyze(shown)}
		if isSlowest {
			return slowestTurn(&run, shown)
		} else if number <= len(run.Turns) {
			return run.Partition.SelectTurn(shown, int32(number-1)), nil
		}
	}
	split := passes.Split(spans)
	for _, pass := range slices.Concat(split.Whole, split.Interrupted) {
		t := timeline.Analyze(pass)
		var trace span.TraceID
		if trace, err = findTrace(t, id); err == nil {
			return t.Partition.SelectTrace(pass, trace), nil
		}
	}
	return nil, err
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
