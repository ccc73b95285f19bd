package timeline

import (
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// Call is one model, tool or HTTP call.
type Call struct {
	*span.Node
	Index    int32 // of the node
	InFlight int32 // the count once it had joined; 0 if it never left the queue
}

// Joined returns the count in flight once the call had joined, if it did.
func (c Call) Joined() maybe.Int {
	if c.InFlight == 0 {
		return maybe.Int{}
	}
	return maybe.Of(c.InFlight)
}

// Status returns "ok", "error" or "unfinished".
func (c Call) Status() string {
	switch {
	case c.Has(span.Unfinished):
		return "unfinished"
	case c.Has(span.Failed):
		return "error"
	}
	return "ok"
}

func (t *Timeline) listCalls(starts []span.Keyed) {
	count := 0
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Kind != names.NoCall {
			count++
			t.Turns[n.Turn].Calls++
		}
	}
	t.Calls = make([]Call, 0, count)
	for _, m := range starts {
		if n := &t.Nodes[m.Index]; n.Kind != names.NoCall {
			t.Calls = append(t.Calls, Call{Node: n, Index: m.Index})
		}
	}
}
