package timeline

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Call is one model, tool or HTTP call.
type Call struct {
	*tree.Node
	Index    int32     // of the node
	Within   int32     // the node of the nearest call above, or None
	InFlight int32     // the count once it had joined; 0 if it never left the queue
	Cost     maybe.Int // once it has been priced
}

// Joined returns the count in flight once the call had joined, if it did.
func (c Call) Joined() maybe.Int {
	if c.InFlight == 0 {
		return maybe.Int{}
	}
	return maybe.Of(c.InFlight)
}

// Status returns "ok", "error", "canceled" or "unfinished".
func (c Call) Status() string {
	switch {
	case c.Has(span.Unfinished):
		return "unfinished"
	case c.Has(span.Failed):
		return "error"
	case c.Has(span.Interrupted):
		return names.ErrorCanceled
	}
	return "ok"
}

// listCalls also gives each turn its count of calls, and its tokens.
func (t *Timeline) listCalls(starts []tree.Start) {
	count := 0
	for i := range t.Nodes {
		if t.Nodes[i].Kind != work.NoCall {
			count++
		}
	}
	t.Calls = make([]Call, 0, count)
	for _, start := range starts {
		n := &t.Nodes[start.Index]
		if n.Kind == work.NoCall {
			continue
		}
		t.Calls = append(t.Calls, Call{Node: n, Index: start.Index, Within: tree.Within(t.Nodes, n)})
		t.Turns[n.Turn].Calls++
		t.Turns[n.Turn].Agent = cmp.Or(t.Turns[n.Turn].Agent, n.Facts().Agent)
		addUsage(&t.Turns[n.Turn].Usage, n)
	}
}

// addUsage adds what a node used, if it is a model call.
func addUsage(sum *work.Usage, n *tree.Node) {
	if n.Kind == work.ModelCall {
		*sum = sum.Plus(n.Facts().Usage)
	}
}

// Usage returns that of the whole run.
func (t *Timeline) Usage() (sum work.Usage) {
	for _, c := range t.Calls {
		addUsage(&sum, c.Node)
	}
	return sum
}
