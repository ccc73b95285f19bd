package whatif

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// siblings works out what each child of one parent followed, in order of start.
//
// Where the calls do not say, a child followed all that had ended since the last one
// started, as at a join. If none had, it is another branch of the same fork. But if it
// makes a move that another branch has made, it followed only the last to end, which
// is its own branch.
type siblings struct {
	*replay
	pace    pace     // of the gaps between the children
	endings []ending // still to come, by time
	lastEnd int64    // of the children that have started

	// anchor is the ending that the next child follows, and newAnchor its new offset.
	anchor, newAnchor int64
	// passed is the last new offset of the endings that no child has followed.
	passed int64
	// latest is the last new offset of any ending so far.
	latest int64

	reply int32          // the model call that started last, while only its own tools have ended since
	stage int32          // of the next child along its branch
	moves map[move]int32 // the stage to which each has led
}

// ending is a time that a later sibling may have waited for.
type ending struct {
	at    int64
	child int32
	whole bool // it is the end of the child's subtree, which outlived the child
}

// move is a branch going on from one of its stages.
type move struct {
	stage    int32
	from, to work.Stage
}

func newSiblings(r *replay, children []int32, start int64, parent *plan) siblings {
	s := siblings{replay: r, pace: parent.pace, anchor: start, newAnchor: parent.queue, reply: span.None}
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

	switch {
	case st.follows != span.None && s.steps[st.follows].parent == st.parent && s.plans[st.follows].placed:
		before, p := &s.steps[st.follows], &s.plans[st.follows]
		return p.offset + p.length + s.pace.of(before.end, st.start)
	case !st.asks && !st.branch && reply != span.None && st.start < s.steps[reply].end:
		// Agents start a tool as soon as the reply has named it, a little before that ends.
		asker, p := &s.steps[reply], &s.plans[reply]
		return p.offset + int64(float64(p.length)*float64(st.start-asker.start)/float64(max(asker.end-asker.start, 1)))
	}
	return s.offset(st.start)
}

// follow decides whether child joins all that have ended, or goes on from last alone.
func (s *siblings) follow(last, child int32, began int64) {
	made := move{s.plans[last].stage, s.nodes[last].Stage, s.nodes[child].Stage}
	stage, madeBefore := s.moves[made]
	if madeBefore {
		s.stage = stage
		return
	}
	s.join()
	s.stage = child
	if s.lastEnd > began { // Other branches are still running.
		if s.moves == nil {
			s.moves = map[move]int32{}
		}
		s.moves[made] = s.stage
	}
}

// end returns the parent's new length.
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
			s.passed = max(s.passed, s.newAnchor)
		}
		e, p := s.endings[0], &s.plans[s.endings[0].child]
		s.endings, s.anchor, s.newAnchor = s.endings[1:], e.at, p.offset+p.length
		if e.whole {
			s.newAnchor = p.offset + p.reach
		}
		if s.reply != span.None && (s.steps[e.child].asks || s.steps[e.child].start <= s.steps[s.reply].start) {
			s.reply = span.None
		}
		last, moved, s.latest = e.child, true, max(s.latest, s.newAnchor)
	}
	return last, moved
}

func (s *siblings) join() { s.newAnchor, s.passed = max(s.newAnchor, s.passed), 0 }

func (s *siblings) offset(at int64) int64 {
	if at < s.anchor { // by less than a clock's rounding
		return s.newAnchor + at - s.anchor
	}
	return s.newAnchor + s.pace.of(s.anchor, at)
}
