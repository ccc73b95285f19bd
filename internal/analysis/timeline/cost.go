package timeline

import (
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Money is what a run's model calls cost.
type Money struct {
	Cost maybe.Int
	// Unpriced counts the calls that Cost leaves out, by model.
	Unpriced map[string]int
	// LacksPrice says that some of those have their tokens, and want only a price.
	LacksPrice bool
	// IsPartial says that Cost leaves out some calls, or the output of some.
	IsPartial bool
}

// UnpricedCalls returns how many calls the cost leaves out.
func (m Money) UnpricedCalls() (calls int) {
	for _, count := range m.Unpriced {
		calls += count
	}
	return calls
}

// Priced returns what the price of a model call depends on.
func Priced(n *tree.Node) price.Call {
	c := price.Call{Model: n.Facts().Model, At: n.Start, Usage: n.Facts().Usage, Stated: n.Facts().Cost}
	// A log may have only the size of what was summarised, and not how much of that was cached.
	if n.Has(span.Logged) && n.Has(span.Compaction) && !c.OutputTokens.Known() {
		c.Usage = work.Usage{}
	}
	return c
}

// Price gives each model call and each turn its cost.
func (t *Timeline) Price(prices *price.List) {
	t.Money = Money{Unpriced: map[string]int{}}
	for i := range t.Calls {
		c := &t.Calls[i]
		if c.Kind != work.ModelCall {
			continue
		}
		c.Cost = prices.Of(Priced(c.Node))
		t.Cost, t.Turns[c.Turn].Cost = t.Cost.Plus(c.Cost), t.Turns[c.Turn].Cost.Plus(c.Cost)
		t.IsPartial = t.IsPartial || c.CostsMore()
		if c.LacksCost() {
			t.Unpriced[c.Facts().Model]++
			t.LacksPrice = t.LacksPrice || Priced(c.Node).InputTokens.Known()
		}
	}
}

// LacksCost reports whether a model call cost an unknown amount. One that was refused costs nothing.
func (c Call) LacksCost() bool {
	return !c.Cost.Known() && (!c.Has(span.Failed) || c.Facts().InputTokens.Known())
}

// CostsMore reports whether a model call's cost is unknown, or leaves out an output that its log did not count.
func (c Call) CostsMore() bool {
	facts := c.Facts()
	lacksOutput := c.Has(span.Logged) && facts.InputTokens.Known() && !facts.OutputTokens.Known()
	return c.LacksCost() || lacksOutput && !facts.Cost.Known()
}
