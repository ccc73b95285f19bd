package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// slowestKept is how many of the slowest calls the list is chosen from.
	slowestKept = 100
	// mostOfAName keeps one tool from filling the list. The percentiles speak for the rest.
	mostOfAName = 3
	// mostParents is how many of the calls around a listed call are listed with it.
	mostParents = 2
)

// slowestCalls returns the unfinished calls, and then the slowest.
func slowestCalls(calls []timeline.Call) (slowest []timeline.Call) {
	ranksBefore := func(a, b timeline.Call) int {
		return cmp.Or(cmp.Compare(b.Flags&span.Unfinished, a.Flags&span.Unfinished),
			cmp.Compare(b.Length(), a.Length()), cmp.Compare(a.Index, b.Index))
	}
	for _, c := range calls {
		slowest = rank.Keep(slowest, c, slowestKept, ranksBefore)
	}
	return slowest
}

// notable returns the calls to list, by start: all if they are few, and else about
// that many of the slowest, each with the calls that it ran in.
func notable(r *analysis.Run, slowest []timeline.Call, most int) (calls []timeline.Call) {
	if len(r.Calls) <= most {
		return r.Calls
	}
	listed, ofName := map[int32]bool{}, map[string]int{}
	for _, c := range slowest {
		name := analysis.CallName(c.Node)
		quick := c.Length() < slowest[0].Length()/document.Minor && !slowest[0].Has(span.Unfinished)
		if len(calls) >= most || ofName[name] == mostOfAName || quick {
			continue
		}
		ofName[name]++
		node := c.Index
		for range 1 + mostParents {
			if node == tree.None || listed[node] {
				break
			}
			listed[node] = true
			within := tree.Within(r.Nodes, &r.Nodes[node])
			calls = append(calls, timeline.Call{Node: &r.Nodes[node], Index: node, Within: within})
			node = within
		}
	}
	slices.SortFunc(calls, func(a, b timeline.Call) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Index, b.Index))
	})
	return calls
}

func addCalls(p *screen.Page, r *analysis.Run, calls []timeline.Call) {
	if len(calls) == 0 {
		return
	}
	// A column that no call has a figure for gets no heading, and so no room.
	const firstByte, firstToken, status = 4, 5, 6
	head := []string{"call", "kind", "start", "total", "", "", ""}
	if len(calls) < len(r.Calls) {
		head[0] = "slowest of " + words.Count(len(r.Calls), "call")
	}
	rows := [][]string{head}
	for _, c := range analysis.Outline(calls) {
		row := []string{
			strings.Repeat("  ", c.Depth) + analysis.CallName(c.Node), c.Kind.String(),
			words.Offset(time.Duration(c.Start-r.Start), r.Rows.Wall()), words.Time(c.Length()), "", "",
			screen.Clip(document.Status(c.Call), 18),
		}
		if first := c.Facts().Until(work.FirstByte); first.Known() {
			head[firstByte], row[firstByte] = "first byte", document.Time(first)
		}
		if first := c.Facts().Until(work.FirstToken); first.Known() {
			head[firstToken], row[firstToken] = "first token", document.Time(first)
		}
		if row[status] != "" {
			head[status] = "status"
		}
		rows = append(rows, row)
	}
	p.Gap()
	p.Table("Llrrrrl", rows)
}
