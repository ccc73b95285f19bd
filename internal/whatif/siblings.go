package whatif

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/names"
)

// siblings works out what each child of one parent followed, in order of start.
//
// A child followed all that had ended since the last one started, as at a join. If
// none had, it is another branch of the same fork. But if it makes a move that
// another branch has made, it followed only the last to end, which is its own branch.
type siblings struct {
	*replay
	factor  float64  // on the gaps between the children
	endings []ending // still to come, by time
	lastEnd int64    // of the children that have started

	// anchor is the ending that the next child follows, and newAnchor its new offset.
	anchor, newAnchor int64
	// passed is the last new offset of the endings that no child has followed.
	passed int64
	// latest is the last new offset of any ending so far.
	latest int64

	step  int32          // of the next child
	moves map[move]int32 // the step to which each has led
}

// ending is a time that a later sibling may have waited for.
type ending struct {
	at    int64
	child int32
	whole bool // it is the end of the child's subtree, which outlived the child
}

// move is a branch going on from one of its steps.
type move struct {
	step     int32
	from, to names.Stage
}

func newSiblings(r *replay, children []int32, start int64, factor float64) siblings {
	s := siblings{replay: r, factor: factor, anchor: start, endings: make([]ending, 0, len(children))}
	for _, child := range children {
		s.endings = append(s.endings, ending{r.nodes[child].End, child, false})
		if r.plans[child].reach > r.nodes[child].End {
			s.endings = append(s.endings, ending{r.plans[child].reach, child, true})
		}
	}
	slices.SortStableFunc(s.endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return s
}

// start returns the child's new offset.
func (s *siblings) start(child int32) int64 {
	n := &s.nodes[child]
	if last, ok := s.advance(n.Start + n.Slop()); ok {
		made := move{s.plans[last].step, s.nodes[last].Stage, n.Stage}
		if s.step, ok = s.moves[made]; !ok {
			s.join()
			s.step = child
		}
		if !ok && s.lastEnd > n.Start+n.Slop() { // Other branches are still running.
			if s.moves == nil {
				s.moves = map[move]int32{}
			}
			s.moves[made] = s.step
		}
	}
	s.lastEnd = max(s.lastEnd, n.End)
	return s.offset(n.Start)
}

// end returns the parent's new length.
func (s *siblings) end(at, slop int64) int64 {
	s.advance(at + slop)
	if s.join(); s.anchor > at {
		return s.offset(at)
	}
	return max(s.offset(at), s.latest)
}

// advance moves the anchor to the last ending up to a time, if there is a new one.
func (s *siblings) advance(until int64) (last int32, moved bool) {
	for ; len(s.endings) > 0 && s.endings[0].at <= until && s.plans[s.endings[0].child].placed; s.endings = s.endings[1:] {
		if moved {
			s.passed = max(s.passed, s.newAnchor)
		}
		e, p := s.endings[0], &s.plans[s.endings[0].child]
		if s.anchor, s.newAnchor = e.at, p.offset+p.length; e.whole {
			s.newAnchor = p.offset + max(p.length, p.newReach)
		}
		last, moved, s.latest = e.child, true, max(s.latest, s.newAnchor)
	}
	return last, moved
}

func (s *siblings) join() { s.newAnchor, s.passed = max(s.newAnchor, s.passed), 0 }

func (s *siblings) offset(at int64) int64 {
	if at < s.anchor {
		return s.newAnchor + at - s.anchor
	}
	return s.newAnchor + scale(at-s.anchor, s.factor)
}

func scale(length int64, factor float64) int64 { return int64(float64(length)*factor + 0.5) }
