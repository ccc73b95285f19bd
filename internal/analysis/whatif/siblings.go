package whatif

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// siblings works out what each child of one parent waited for, in order of start. Where
// the calls do not say, the times have to.
//
// A child waited for all that have ended since the last one started. That is a join:
//
//	|--a--|
//	|----b----||--c--|          c waited for a and b
//
// If none has ended, it is another branch of the same fork, as b is.
//
// Branches with no span around each would look like a series of joins. But they go through
// the same stages. So a child that makes a transition that another branch has made waited
// only for the last to end, which is its own branch:
//
//	|-model-||---tool---|
//	|---model---||-tool-|       the second tool waited only for the second model call
type siblings struct {
	*replay
	gaps    scaling  // of the time between the children
	endings []ending // still to come, by time
	lastEnd int64    // of the children that have started

	// anchor is the recorded time of the last ending so far, which the next child starts
	// from. newAnchor is its offset in the replay.
	anchor, newAnchor int64
	// unjoined is the greatest new offset of the endings that no child has waited for yet.
	// The next join waits for it, since the change may have put it after the anchor.
	unjoined int64
	// latest is the greatest new offset of any ending so far.
	latest int64

	reply       int32                // the model call that started last, while only its own tools have ended since
	position    int32                // of the next child along its branch, named by the first child that got so far
	transitions map[transition]int32 // the position to which each has led
}

// ending is a time that a later sibling may have waited for.
type ending struct {
	at    int64
	child int32
	whole bool // it is the end of the child's subtree, which outlived the child
}

// transition is a branch going on from a position, from a step in one stage to a step in the next.
type transition struct {
	position int32
	from, to work.Stage
}

func newSiblings(r *replay, children []int32, start int64, parent *plan) siblings {
	s := siblings{replay: r, gaps: parent.scaling, anchor: start, newAnchor: parent.queue, reply: tree.None}
	for _, child := range children {
		st := &r.steps[child]
		if st.unawaited {
			continue
		}
		s.endings = append(s.endings, ending{st.end, child, false})
		if st.reach > st.end {
			s.endings = append(s.endings, ending{st.reach, child, true})
		}
	}
	slices.SortStableFunc(s.endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return s
}

// start returns the child's new offset.
func (s *siblings) start(child int32) int64 {
	st := &s.steps[child]
	began := st.start + s.nodes[child].Slop()
	if last, moved := s.advance(began); moved {
		s.follow(last, child, began)
	}
	s.lastEnd = max(s.lastEnd, st.end)
	reply := s.reply
	if st.asks {
		s.reply = child
	}

	linked := st.follows != tree.None && s.steps[st.follows].parent == st.parent && s.plans[st.follows].placed
	duringReply := reply != tree.None && st.start < s.steps[reply].end
	switch {
	case linked:
		before, p := &s.steps[st.follows], &s.plans[st.follows]
		return p.offset + p.length + s.gaps.of(before.end, st.start)
	case duringReply && !st.asks && !st.branch:
		// Agents start a tool as soon as the reply has named it, a little before that ends.
		// The tool keeps its place in proportion.
		//
		//	|------reply------|
		//	              |----tool----|
		asker, p := &s.steps[reply], &s.plans[reply]
		return p.offset + int64(float64(p.length)*float64(st.start-asker.start)/float64(max(asker.end-asker.start, 1)))
	}
	return s.offset(st.start)
}

// follow decides whether child joins all that have ended, or goes on from last alone.
func (s *siblings) follow(last, child int32, began int64) {
	made := transition{s.plans[last].position, s.nodes[last].Stage, s.nodes[child].Stage}
	position, madeBefore := s.transitions[made]
	if madeBefore {
		s.position = position
		return
	}
	s.join()
	s.position = child
	if s.lastEnd > began { // Other branches are still running.
		if s.transitions == nil {
			s.transitions = map[transition]int32{}
		}
		s.transitions[made] = s.position
	}
}

// end returns the new length of a parent that ended at that time. It waited for the children
// that had ended by then, or within slop of it. One that outlived it still may.
func (s *siblings) end(at, slop int64) int64 {
	s.advance(at + slop)
	s.join()
	if s.anchor > at {
		return s.offset(at)
	}
	return max(s.offset(at), s.latest)
}

// advance moves the anchor to the last ending up to a time, if there is a new one.
func (s *siblings) advance(until int64) (last int32, moved bool) {
	for len(s.endings) > 0 && s.endings[0].at <= until && s.plans[s.endings[0].child].placed {
		if moved {
			s.unjoined = max(s.unjoined, s.newAnchor)
		}
		e, p := s.endings[0], &s.plans[s.endings[0].child]
		s.endings, s.anchor, s.newAnchor = s.endings[1:], e.at, p.offset+p.length
		if e.whole {
			s.newAnchor = p.offset + p.reach
		}
		if s.reply != tree.None && (s.steps[e.child].asks || s.steps[e.child].start <= s.steps[s.reply].start) {
			s.reply = tree.None
		}
		last, moved, s.latest = e.child, true, max(s.latest, s.newAnchor)
	}
	return last, moved
}

// join makes the next child wait for every ending so far.
func (s *siblings) join() { s.newAnchor, s.unjoined = max(s.newAnchor, s.unjoined), 0 }

// offset returns the new offset of a recorded time, by its distance from the anchor.
func (s *siblings) offset(at int64) int64 {
	if at < s.anchor { // by less than a clock's rounding
		return s.newAnchor + at - s.anchor
	}
	return s.newAnchor + s.gaps.of(s.anchor, at)
}
