package timeline

import (
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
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

// listCalls also gives each turn its count of calls, and its tokens.
func (t *Timeline) listCalls(starts []span.Keyed) {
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
		t.Calls = append(t.Calls, Call{Node: n, Index: start.Index})
		t.Turns[n.Turn].Calls++
		t.Turns[n.Turn].Tokens.add(n)
	}
}

// Tokens adds up the model calls that reported any. The cache's tokens are a part
// of the input, and the reasoning of the output.
type Tokens struct{ Input, Output, Cached, CacheWrite, Reasoning maybe.Int }

func (sum *Tokens) add(call *span.Node) {
	if call.Kind != work.ModelCall {
		return
	}
	facts := call.Facts()
	sum.Input, sum.Output = sum.Input.Plus(facts.InputTokens), sum.Output.Plus(facts.OutputTokens)
	sum.Cached, sum.CacheWrite = sum.Cached.Plus(facts.CachedTokens), sum.CacheWrite.Plus(facts.CacheWriteTokens)
	sum.Reasoning = sum.Reasoning.Plus(facts.ReasoningTokens)
}

// Tokens returns those of the whole run.
func (t *Timeline) Tokens() (sum Tokens) {
	for _, c := range t.Calls {
		sum.add(c.Node)
	}
	return sum
}
