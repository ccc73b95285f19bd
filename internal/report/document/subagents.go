package document

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// subAgentType sums up the sub-agents of one type.
type subAgentType struct {
	name                  string
	count, calls, counted int
	time, heldUp          time.Duration
	cost                  maybe.Int
	usage                 work.Usage
	slowest               *analysis.SubAgent // the one that held its turn up the longest
}

func (d *Document) describeSubAgents(r *analysis.Run) {
	var types []*subAgentType
	byName := map[string]*subAgentType{}
	for _, sub := range r.SubAgents() {
		name := cmp.Or(sub.Type, "(unnamed)")
		if byName[name] == nil {
			byName[name] = &subAgentType{name: name, slowest: sub}
			types = append(types, byName[name])
		}
		t := byName[name]
		t.count, t.usage, t.cost = t.count+1, t.usage.Plus(sub.Usage), t.cost.Plus(sub.Cost)
		t.calls, t.counted = t.calls+sub.Calls, t.counted+sub.Counted
		t.time, t.heldUp = t.time+sub.Time, t.heldUp+sub.HeldUp
		if sub.HeldUp > t.slowest.HeldUp {
			t.slowest = sub
		}
	}
	slices.SortStableFunc(types, func(a, b *subAgentType) int { return cmp.Compare(b.time, a.time) })
	d.SubAgents = Table{
		Layout: "Lrrrrr", Head: []string{"sub-agents", "runs", "total", "tokens in", "out", "cost"}, Count: len(types),
	}
	for _, t := range types[:min(len(types), mostRows)] {
		if t.counted < t.calls-t.calls/Minor {
			t.usage.OutputTokens = maybe.Int{}
		}
		row := Row{Cells: []string{
			t.name, words.Number(t.count), words.Time(t.time), Number(t.usage.InputTokens), Number(t.usage.OutputTokens),
			words.Money(t.cost),
		}}
		if slowest := t.slowest; slowest.HeldUp > t.time/Minor/time.Duration(t.count) {
			row.More = fmt.Sprintf("one held turn %d up for %s, mostly in %s",
				r.Turns[slowest.Turn].Number, words.Time(slowest.HeldUp), cmp.Or(slowest.Longest, "its model"))
		}
		d.SubAgents.Rows = append(d.SubAgents.Rows, row)
	}
}
