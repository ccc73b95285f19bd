package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/rank"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	mostCalls = 12
	mostTurns = 5
)

// notable returns the calls to show, by start: the unfinished, then the slowest.
func notable(calls []timeline.Call) []timeline.Call {
	ranksBefore := func(a, b timeline.Call) int {
		return cmp.Or(cmp.Compare(b.Flags&span.Unfinished, a.Flags&span.Unfinished),
			cmp.Compare(b.Length(), a.Length()), cmp.Compare(a.Index, b.Index))
	}
	var top []timeline.Call
	for _, c := range calls {
		top = rank.Keep(top, c, mostCalls, ranksBefore)
	}
	slices.SortFunc(top, func(a, b timeline.Call) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Index, b.Index))
	})
	return top
}

func (p *Page) calls(r *result.Run, summary result.Summary) {
	if len(r.Calls) == 0 {
		return
	}
	calls := notable(r.Calls)
	rows := [][]string{{"call", "kind", "start", "total", "first byte", "", ""}}
	for _, c := range calls {
		name, token, status := c.Label(), "", c.ErrorType()
		if c.Within != span.None {
			name = "  " + name
		}
		if first := c.Facts().Until(names.FirstToken); first.Known() {
			rows[0][5], token = "first token", knownTime(first)
		}
		if c.Has(span.Unfinished) {
			status = c.Status()
		}
		if status != "" {
			rows[0][6] = "status"
		}
		rows = append(rows, []string{
			name, c.Kind.String(), fmt.Sprintf("%.3fs", time.Duration(c.Start-r.Start).Seconds()),
			words.Time(c.Length()), knownTime(c.Facts().Until(names.FirstByte)), token, clip(status, 18),
		})
	}
	p.Gap()
	p.Table("Llrrrrl", rows)
	if len(calls) < len(r.Calls) {
		p.Wrap("", fmt.Sprintf("These are the slowest of %s; %s has all.", words.Count(len(r.Calls), "call"), names.FileCalls))
	}
	if wire := summary.Wire; wire.ModelCalls.N() > 0 {
		text := fmt.Sprintf("%s in, %s out", Number(wire.InputTokens), Number(wire.OutputTokens))
		if silent := wire.WithoutTokens.N(); silent > 0 {
			text += fmt.Sprintf("; %d of %s reported none", silent, words.Count(wire.ModelCalls.N(), "model call"))
		}
		p.Wrap("tokens  ", text)
	}
}

func knownTime(nanoseconds maybe.Int) string {
	if !nanoseconds.Known() {
		return "-"
	}
	return words.Time(time.Duration(nanoseconds.N()))
}

func (p *Page) turns(r *result.Run) {
	turns, count := r.SlowestTurns(mostTurns)
	if count < 2 {
		return
	}
	rows := [][]string{{"slowest turns of " + Number(maybe.Of(count)), "wall", "calls", "peak", "trace"}}
	for _, turn := range turns {
		root := r.Nodes[turn.Root]
		name := root.Label()
		if turn.Bare {
			name = "(no root span)"
		}
		rows = append(rows, []string{name, words.Time(turn.Wall()), fmt.Sprint(turn.Calls), fmt.Sprint(turn.Peak), root.Trace.String()})
	}
	p.Gap()
	p.Table("Lrrrl", rows)
}
