package findings

import (
	"fmt"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// When a conversation fills the model's window, the agent has the model summarise it. That
// call reads the whole history and writes a long reply, and meanwhile nothing else happens.

// compaction reports where summarising the conversation takes a notable part of the run.
func (s subject) compaction() Finding {
	owner := s.owner(work.Wire, work.OwnerCompaction)
	if !s.matters(owner.Time) || !s.hasShare(owner.Time, notableShare) {
		return Finding{}
	}
	f := Finding{
		Stake:    owner.Time,
		Evidence: Evidence{Owner: owner.Name},
		Text:     fmt.Sprintf("Compaction owns %s, in %s", s.ofActive(owner.Time), words.Count(owner.Count, "call")),
	}
	isCompaction := func(n *tree.Node) bool { return n.Kind == work.ModelCall && n.Has(span.Compaction) }
	var used work.Usage
	isPriced := true
	for _, c := range s.Calls {
		if isCompaction(c.Node) {
			used, f.Cost, isPriced = used.Plus(c.Facts().Usage), f.Cost.Plus(c.Cost), isPriced && c.Cost.Known()
		}
	}
	if used.InputTokens.N() > 0 {
		f.Text += " that read " + words.Count(used.InputTokens.N(), "token")
	}
	if used.InputTokens.N() > 0 && used.OutputTokens.N() > 0 {
		f.Text += " and wrote " + words.Number(used.OutputTokens.N())
	}
	if isPriced {
		f.Text += ", for " + words.Money(f.Cost)
	}
	f.Text += "."
	agent := s.agentOf(isCompaction)
	f.Next = fmt.Sprintf("begin each new task with %s, which takes no time, and %s", agent.StartAfresh,
		agent.instruct("Keep command output short, and read only the parts of files that you need."))
	return f
}
