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
	if strings.EqualFold(id, "slowest") {
		return slowestTurn(spans)
	}
	if number, err := strconv.Atoi(id); err == nil && number > 0 && id[0] != '0' && len(id) <= mostTurnDigits {
		if turn, err := chooseByNumber(spans, number); !errors.Is(err, errNoTurn) {
			return turn, err
		}
	}
	var err error
	for _, run := range passes.SplitRuns(spans) {
		for _, pass := range slices.Concat(run.Whole, run.Interrupted) {
			t := timeline.Analyze(pass)
			var trace span.TraceID
			if trace, err = findTrace(t, id); err == nil {
				return t.Partition.SelectTrace(pass, trace), nil
			}
		}
	}
	return nil, err
}

// shownTurn is a turn that the report shows, with the spans that it is among.
type shownTurn struct {
	*timeline.Turn
	index int32
	in    *timeline.Timeline
	spans []*span.Span
}

func shownTurns(spans []*span.Span) (all []shownTurn) {
	for _, part := range analysis.ShownParts(spans) {
		t := timeline.Analyze(part)
		for i := range t.Turns {
			all = append(all, shownTurn{&t.Turns[i], int32(i), t, part})
		}
	}
	return all
}

func (t shownTurn) take() []*span.Span { return t.in.Partition.SelectTurn(t.spans, t.index) }

var errNoTurn = errors.New("there is no turn")

func chooseByNumber(spans []*span.Span, number int) ([]*span.Span, error) {
	all := shownTurns(spans)
	count := len(all)
	isNumberedBySession := slices.ContainsFunc(all, func(t shownTurn) bool { return t.Session != all[0].Session })
	switch found := slices.DeleteFunc(all, func(t shownTurn) bool { return t.Number != number }); len(found) {
	case 0:
		if isNumberedBySession {
			return nil, fmt.Errorf("%w %d in any chosen session; each numbers its own", errNoTurn, number)
		}
		return nil, fmt.Errorf("%w %d among the %s", errNoTurn, number, words.Count(count, "turn"))
	case 1:
		return found[0].take(), nil
	default:
		return nil, fmt.Errorf("%s have a turn %d; choose one with --session", words.Count(len(found), "session"), number)
	}
}

func slowestTurn(spans []*span.Span) ([]*span.Span, error) {
	if all := shownTurns(spans); len(all) > 0 {
		return slices.MaxFunc(all, func(a, b shownTurn) int { return cmp.Compare(a.Active(), b.Active()) }).take(), nil
	}
	if len(spans) == 0 {
		return nil, errors.New("there is no trace to choose from")
	}
	// Without a call or a stage there are no turns, only traces.
	t := timeline.Analyze(spans)
	longest := slices.MaxFunc(t.Nodes, func(a, b tree.Node) int { return cmp.Compare(a.Length(), b.Length()) })
	return t.Partition.SelectTrace(spans, longest.Trace), nil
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
