package turns

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// leastTyping is the shortest pause in which a person can have given a new prompt.
const leastTyping = int64(500 * time.Millisecond)

// piece is some of a command's work that is known to belong to one turn.
type piece struct {
	interval.Interval
	steps         []int32    // its outermost calls and stages
	last          *tree.Node // the step that ends last, other than a plain request
	models, local int        // its model calls; its tools and local stages
	wrapped       bool       // the agent put a span of its own around it
	mergedInto    *piece     // nil while it stands alone
}

func (p *piece) add(nodes []tree.Node, step int32) {
	n := &nodes[step]
	one := piece{Interval: n.Interval(), steps: []int32{step}}
	switch n.Kind {
	case work.HTTPCall: // A token count, say, is neither an answer nor a tool.
	case work.ModelCall:
		one.models, one.last = 1, n
	default:
		one.local, one.last = 1, n
	}
	p.merge(&one)
}

// merge moves other's steps into p.
func (p *piece) merge(other *piece) {
	if len(p.steps) == 0 {
		p.Interval = other.Interval
	}
	p.Start, p.End = min(p.Start, other.Start), max(p.End, other.End)
	p.steps, p.models, p.local = append(p.steps, other.steps...), p.models+other.models, p.local+other.local
	if p.last == nil || other.last != nil && other.last.End >= p.last.End {
		p.last = other.last
	}
	other.mergedInto = p
}

// whole returns the piece that p has become a part of.
func (p *piece) whole() *piece {
	top := p
	for top.mergedInto != nil {
		top = top.mergedInto
	}
	if p != top {
		p.mergedInto = top
	}
	return top
}

// subtree names what keeps a piece together. In the command's own trace, that is one child
// of its root. Any other trace is taken whole.
type subtree struct {
	child int32
	trace span.TraceID
}

// cutPieces returns the command's work in pieces, by start. Each subtree is one piece, or
// several if a person gave it more than one prompt.
func (c command) cutPieces() (pieces []*piece) {
	subtreeOf := map[int32]subtree{}
	wrapped := map[subtree]bool{}
	var steps []int32
	var current subtree
	for i := int32(0); int(i) < len(c.nodes); i++ {
		n := &c.nodes[i]
		if n.Up == c.root || n.Up == tree.None {
			current = subtree{child: i}
			if n.Trace != c.nodes[c.root].Trace {
				current = subtree{child: tree.None, trace: n.Trace}
			}
			wrapped[current] = wrapped[current] || n.Recorded.Stage == work.NoStage
		}
		if n.IsWork() {
			subtreeOf[i], steps = current, append(steps, i)
			i = n.Last
		}
	}
	tree.SortByStart(c.nodes, steps)

	open := map[subtree]*piece{}
	for _, step := range steps {
		key := subtreeOf[step]
		if open[key] == nil || c.promptedAgain(open[key], &c.nodes[step]) {
			open[key] = &piece{wrapped: wrapped[key]}
			pieces = append(pieces, open[key])
		}
		open[key].add(c.nodes, step)
	}
	return pieces
}

// promptedAgain reports whether a person had time to type between a piece and the
// next model call. It tells the turns apart where one span holds a whole session.
//
//	session  |--------------------------------------------|
//	work       |model|tool|model|    quiet    |model|tool|
//	pieces     |----------------|             |----------|
func (c command) promptedAgain(p *piece, next *tree.Node) bool {
	switch {
	case next.Kind != work.ModelCall:
		return false
	case p.last != nil && repair.TriesAgain(next, p.last): // The quiet was the client's backoff.
		return false
	case p.last != nil && expectsMore(p.last): // The agent goes on by itself, unless it was interrupted.
		return c.quiet(p.End, next.Start) > maxQuiet
	}
	return c.quiet(p.End, next.Start) >= leastTyping
}

// expectsMore reports whether a step cannot be the final answer.
func expectsMore(step *tree.Node) bool {
	return step.Kind != work.ModelCall || step.Facts().ToolsAsked.N() > 0 && !step.Has(span.Failed)
}
