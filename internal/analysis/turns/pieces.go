package turns

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// piece is some work that is known to belong to one turn.
type piece struct {
	interval.Interval         // of its steps, and all below them
	steps             []int32 // its outermost calls and stages
	// first is its first model call, and last the step that ends last. Neither is an aside or a plain request.
	first, last       *tree.Node
	lastAsked         int64      // when its last model call began
	models, local     int        // its model calls; its tools and local stages
	prompt            *tree.Node // the agent's span of its prompt, if it has one
	closes            int64      // when the agent's own loop was last at work on it
	wrapped           bool       // the agent put a span of its own around it
	whole             bool       // it is one trace, and nothing else
	woken, awaitsNews bool       // its background work has reported back; some has yet to
	begins            bool       // it has been judged to begin a turn
	mergedInto        *piece     // nil while it stands alone
}

func (p *piece) add(nodes []tree.Node, step int32) {
	n := &nodes[step]
	if len(p.steps) == 0 {
		p.Interval = n.Interval()
	}
	p.steps = append(p.steps, step)
	for i := step; i <= n.Last; i++ {
		if nodes[i].TakesTime() {
			p.Start, p.End = min(p.Start, nodes[i].Start), max(p.End, nodes[i].End)
		}
	}
	switch {
	case n.Kind == work.HTTPCall, n.Has(span.Aside): // A token count, say, is neither an answer nor a tool.
		return
	case n.Kind == work.ModelCall:
		p.models++
		p.first, p.lastAsked = cmp.Or(p.first, n), n.Start
	default:
		p.local++
	}
	p.last, p.closes = later(p.last, n), max(p.closes, n.End)
}

// later returns the node that ends later. Either may be nil.
func later(a, b *tree.Node) *tree.Node {
	if a == nil || b != nil && b.End >= a.End {
		return b
	}
	return a
}

// merge moves the steps of a later piece into p.
func (p *piece) merge(other *piece) {
	p.Start, p.End = min(p.Start, other.Start), max(p.End, other.End)
	p.steps, p.models, p.local = append(p.steps, other.steps...), p.models+other.models, p.local+other.local
	p.first, p.prompt = cmp.Or(p.first, other.first), cmp.Or(p.prompt, other.prompt)
	if other.first == nil || !other.first.Has(span.SubAgent) { // A sub-agent's last word is not the turn's.
		p.last, p.lastAsked, p.closes = later(p.last, other.last), max(p.lastAsked, other.lastAsked),
			max(p.closes, other.closes)
	}
	p.whole, other.mergedInto = false, p
}

// join merges two pieces into the one that began first, and returns it. A link may lead
// from a sub-agent to its host as well as the other way.
func join(a, b *piece) *piece {
	if b.Start < a.Start {
		a, b = b, a
	}
	a.merge(b)
	return a
}

// merged returns the piece that p has become a part of.
func (p *piece) merged() *piece {
	top := p
	for top.mergedInto != nil {
		top = top.mergedInto
	}
	if p != top {
		p.mergedInto = top
	}
	return top
}

// unmerged returns the pieces that have not been merged into another, by start.
func unmerged(pieces []*piece) []*piece {
	pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p.mergedInto != nil })
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.Start, b.Start) })
	return pieces
}

// holder is what keeps a piece together: the agent's span of a prompt, or else a trace. The
// trace of stagebar run holds everything, so there it is one child of the root.
type holder struct {
	node  int32
	trace span.TraceID
}

// step is an outermost call or stage.
type step struct {
	index int32
	holder
	wrapped bool
}

// listSteps returns the steps by start.
func (f *finder) listSteps() []step {
	steps := make([]step, 0, len(f.nodes))
	var outer, prompt step
	promptLast := int32(tree.None) // the end of the subtree of the prompt's span that the walk is in
	for i := int32(0); int(i) < len(f.nodes); i++ {
		n := &f.nodes[i]
		if n.Up == f.root || n.Up == tree.None {
			outer = step{holder: holder{tree.None, n.Trace}, wrapped: !n.IsBare()}
			if f.commandTraces[n.Trace] {
				outer = step{holder: holder{node: i}, wrapped: n.Recorded.Stage == work.NoStage}
			}
		}
		if n.Has(span.Prompted) && i > promptLast {
			prompt, promptLast = step{holder: holder{node: i}, wrapped: true}, n.Last
		}
		if !n.IsWork() {
			continue
		}
		next := outer
		if i <= promptLast {
			next = prompt
		}
		next.index = i
		steps, i = append(steps, next), n.Last
	}
	slices.SortFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(f.nodes[a.index].Start, f.nodes[b.index].Start), cmp.Compare(a.index, b.index))
	})
	return steps
}

// cutPieces returns the work in pieces, by start. Each holder's is one piece, or several if a
// person gave it more than one prompt.
func (f *finder) cutPieces() (pieces []*piece) {
	open := map[holder]*piece{}
	for _, s := range f.listSteps() {
		p := open[s.holder]
		if p == nil || p.prompt == nil && f.promptedAgain(p, &f.nodes[s.index]) {
			p = &piece{wrapped: s.wrapped, whole: s.wrapped && s.node == tree.None && f.root == tree.None}
			if s.node != tree.None && f.nodes[s.node].Has(span.Prompted) {
				p.prompt = &f.nodes[s.node]
				p.closes = p.prompt.End
			}
			open[s.holder], pieces = p, append(pieces, p)
		}
		p.add(f.nodes, s.index)
	}
	return pieces
}

// promptedAgain reports whether a person had time to type between a piece and the
// next model call. It tells the turns apart where one span holds a whole session.
//
//	session  |--------------------------------------------|
//	work       |model|tool|model|    quiet    |model|tool|
//	pieces     |----------------|             |----------|
func (f *finder) promptedAgain(p *piece, next *tree.Node) bool {
	switch {
	case next.Kind != work.ModelCall:
		return false
	case p.last != nil && repair.TriesAgain(next, p.last): // The quiet was the client's backoff.
		return false
	case p.last != nil && expectsMore(p.last): // The agent goes on by itself, unless it was interrupted.
		return f.quiet(p.End, next.Start) > maxQuiet
	}
	return f.quiet(p.End, next.Start) >= leastTyping
}

// expectsMore reports whether a step cannot be the final answer.
func expectsMore(step *tree.Node) bool {
	return step.Kind != work.ModelCall || step.Facts().ToolsAsked.N() > 0 && !step.Has(span.Failed)
}

// joinByLinks joins the call that asked for a tool, the tool, and the call that answered it.
//
//	|--model--|--tool--|--model--|
//	  AskedBy            AnsweredBy
func (f *finder) joinByLinks(pieces []*piece) {
	for _, p := range pieces {
		if p.wrapped && f.root == tree.None { // The program has said where its turn ends.
			continue
		}
		for _, step := range p.steps {
			for i := step; i <= f.nodes[step].Last; i++ {
				f.bySpanID[f.nodes[i].ID] = p
			}
		}
	}
	delete(f.bySpanID, 0)
	for i := range f.nodes {
		// Where the agent timed the tools itself, the link is on the call that answers.
		if n := &f.nodes[i]; len(f.bySpanID) > 0 && (n.Has(span.Inferred) || n.Facts().AskedBy != 0) {
			f.joinChain(n)
		}
	}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.Facts().Started != nil && f.bySpanID[n.Facts().AskedBy] != nil {
			f.joinSubAgents(f.bySpanID[n.Facts().AskedBy], *n.Facts().Started)
		}
	}
}

// joinSubAgents joins to a piece the sub-agents that its tool has started, by their first calls.
func (f *finder) joinSubAgents(asker *piece, started []uint64) {
	for _, first := range started {
		if sub := f.bySpanID[first]; sub != nil && sub.merged() != asker.merged() {
			join(asker.merged(), sub.merged())
		}
	}
}

func (f *finder) joinChain(n *tree.Node) {
	var chain *piece
	for _, id := range []uint64{n.Facts().AskedBy, n.ID, n.Facts().AnsweredBy} {
		if f.bySpanID[id] == nil {
			continue
		}
		p := f.bySpanID[id].merged()
		chain = cmp.Or(chain, p)
		// If a person declines a tool, the request that says so comes with the next prompt.
		isNextPrompt := p.prompt != nil && chain.prompt != nil ||
			!n.IsInferredTool() && f.quiet(chain.End, p.Start) > maxQuiet
		if p != chain && !isNextPrompt {
			chain = join(chain, p)
		}
	}
}
