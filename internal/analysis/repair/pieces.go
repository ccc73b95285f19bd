package repair

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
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
	last          *tree.Node // the step that ends last, plain requests aside
	models, local int        // its model calls; its tools and local stages
	wrapped       bool       // the agent put a span of its own around it
	joined        *piece     // the piece that has taken this one in
}

func (p *piece) add(nodes []tree.Node, step int32) {
	n := &nodes[step]
	one := piece{Interval: interval.Interval{Start: n.Start, End: n.End}, steps: []int32{step}}
	switch n.Kind {
	case work.HTTPCall:
	case work.ModelCall:
		one.models, one.last = 1, n
	default:
		one.local, one.last = 1, n
	}
	p.take(&one)
}

// take moves other's steps into p.
func (p *piece) take(other *piece) {
	if len(p.steps) == 0 {
		p.Interval = other.Interval
	}
	p.Start, p.End = min(p.Start, other.Start), max(p.End, other.End)
	p.steps, p.models, p.local = append(p.steps, other.steps...), p.models+other.models, p.local+other.local
	if p.last == nil || other.last != nil && other.last.End >= p.last.End {
		p.last = other.last
	}
	other.joined = p
}

// whole returns the piece that p has become a part of.
func (p *piece) whole() *piece {
	top := p
	for top.joined != nil {
		top = top.joined
	}
	if p != top {
		p.joined = top
	}
	return top
}

// holder names the subtree that keeps a piece together: a child of the command's
// root, or else a trace.
type holder struct {
	child int32
	trace span.TraceID
}

// cutPieces returns the command's work in pieces, by start.
func (c command) cutPieces() (pieces []*piece) {
	holders := map[int32]holder{}
	wrapped := map[holder]bool{}
	var steps []int32
	var current holder
	for i := int32(0); int(i) < len(c.nodes); i++ {
		n := &c.nodes[i]
		if n.Up == c.root || n.Up == span.None {
			current = holder{child: i}
			if n.Trace != c.nodes[c.root].Trace {
				current = holder{child: span.None, trace: n.Trace}
			}
			wrapped[current] = wrapped[current] || n.Recorded.Stage == work.NoStage
		}
		if n.IsWork() {
			holders[i], steps = current, append(steps, i)
			i = n.Last
		}
	}
	tree.SortByStart(c.nodes, steps)

	open := map[holder]*piece{}
	for _, step := range steps {
		h := holders[step]
		if open[h] == nil || c.promptedAgain(open[h], &c.nodes[step]) {
			open[h] = &piece{wrapped: wrapped[h]}
			pieces = append(pieces, open[h])
		}
		open[h].add(c.nodes, step)
	}
	return pieces
}

// promptedAgain reports whether a person had time to type between a piece and the
// next model call. It tells the turns apart where one span holds a whole session.
func (c command) promptedAgain(p *piece, next *tree.Node) bool {
	switch {
	case next.Kind != work.ModelCall || p.last != nil && triesAgain(next, p.last):
		return false
	case p.last != nil && expectsMore(p.last):
		return c.quiet(p.End, next.Start) > maxQuiet
	}
	return c.quiet(p.End, next.Start) >= leastTyping
}

// expectsMore reports whether a step cannot be the final answer.
func expectsMore(step *tree.Node) bool {
	return step.Kind != work.ModelCall || step.Facts().ToolsAsked.N() > 0 && !step.Has(span.Failed)
}

// triesAgain reports whether call is another attempt of a step that failed.
func triesAgain(call, step *tree.Node) bool {
	return step.Kind == work.ModelCall && step.Has(span.Failed) && step.End <= call.Start+call.Slop() &&
		(call.Facts().Attempt.N() > 1 || repeats(call, step, nil))
}
