package whatif

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// order infers what each child of one parent waited for, from the times alone. An agent is
// taken to be made of forks and joins.
//
// A child waited for all that have ended since the last one started. That is a join:
//
//	|--a--|
//	|----b----||--c--|          c waited for a and b
//
// If none has ended, it is another branch of the same fork, as b is.
//
// Branches with no span around each would look like a series of joins. But the branches of one
// fork go through the same stages. So a child that makes a transition that another branch has
// made waited only for the last to end, which is its own branch:
//
//	|-model-||---tool---|
//	|---model---||-tool-|       the second tool waited only for the second model call
type order struct {
	*outline
	coming   []ending // by time
	unjoined []ending // those that have come, and that no child has waited for yet
	lastEnd  int64    // of the children that have started
	started  map[int32]position

	// reply is the model call that started last, while only its own tools have ended since.
	reply       int32
	next        position
	transitions map[transition]position // to where each has led
}

// ending is a time that a later sibling may have waited for.
type ending struct {
	at    int64
	child int32
	whole bool // it is the end of the child's subtree, which outlived the child
}

// A position says how far along its branch a child is. It is named by the first child that got so far.
type position = int32

// transition is a branch going on from a position, from a step in one stage to a step in the next.
type transition struct {
	position position
	from, to work.Stage
}

func newOrder(o *outline, children []int32) *order {
	s := &order{outline: o, reply: tree.None, started: map[int32]position{}, transitions: map[transition]position{}}
	for _, child := range children {
		st := &o.steps[child]
		if st.unawaited {
			continue
		}
		s.coming = append(s.coming, ending{st.end, child, false})
		if st.reach > st.end {
			s.coming = append(s.coming, ending{st.reach, child, true})
		}
	}
	slices.SortStableFunc(s.coming, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return s
}

// start is told of each child in turn. It returns the endings that the child waited for, the
// latest last, or none if it forked off with the one before. during is the reply that was
// still streaming as the child, one of its tools, began, or None.
func (s *order) start(child int32) (after []ending, during int32) {
	st := &s.steps[child]
	began := st.start + s.nodes[child].Slop()
	if s.advance(began) {
		after = s.waitedFor(child, began)
	}
	s.lastEnd, s.started[child], during = max(s.lastEnd, st.end), s.next, tree.None
	if st.asks {
		s.reply = child
	} else if s.reply != tree.None && st.start < s.steps[s.reply].end && !st.branch {
		during = s.reply
	}
	return after, during
}

// waitedFor decides whether child joins all that have ended, or goes on from the last alone.
func (s *order) waitedFor(child int32, began int64) (after []ending) {
	last := s.unjoined[len(s.unjoined)-1]
	made := transition{s.started[last.child], s.nodes[last.child].Stage, s.nodes[child].Stage}
	if position, madeBefore := s.transitions[made]; madeBefore {
		s.next, s.unjoined = position, s.unjoined[:len(s.unjoined)-1]
		return []ending{last}
	}
	s.next, after, s.unjoined = child, s.unjoined, nil
	if s.lastEnd > began { // Other branches are still running.
		s.transitions[made] = child
	}
	return after
}

// advance passes the endings up to a time, and reports whether there were any.
func (s *order) advance(until int64) (moved bool) {
	for len(s.coming) > 0 && s.coming[0].at <= until {
		e := s.coming[0]
		if _, started := s.started[e.child]; !started { // It is so short that its end seems to come first.
			break
		}
		s.coming, s.unjoined, moved = s.coming[1:], append(s.unjoined, e), true
		if s.reply != tree.None && (s.steps[e.child].asks || s.steps[e.child].start <= s.steps[s.reply].start) {
			s.reply = tree.None
		}
	}
	return moved
}
