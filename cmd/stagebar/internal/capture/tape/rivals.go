package tape

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Recorded requests that stand in one place are rivals, as the first calls of parallel
// sub-agents are. The model of which one a new request repeats is this:
//
//   - Rivals that differ only in clocks and random ids asked the same question, as a retry
//     does. Their replies are given in the recorded order, unless a request has the very
//     ids or times of a later one.
//   - Other rivals are told apart part by part, the steadiest part first. In each, those
//     stay that are the same as the request in the strictest sense in which any is. If that
//     leaves several, those stay that no other is clearly nearer to it than.
//   - If several are left even then, any reply would be a guess, and there is none.

// partsBySteadiness begins with the model's last answer, which came from the tape itself.
var partsBySteadiness = [parts]int{answerPart, openingPart, newsPart, middlePart, setupPart}

// sense is a way in which two parts can be the same, the strictest first.
type sense int

const (
	sameText sense = iota
	sameButForClocks
	sameButForClocksAndIDs
	sameWordsInAnyOrder
	sameWordsButForIDs
	sameButForNumbers
	senses
)

// mark is equal for two cues if one of their parts is the same in one sense.
type mark struct {
	part  int
	sense sense
	hash  uint64
}

// mark returns false for a sense that a tape without digests cannot tell.
func (c *cue) mark(part int, s sense) (m mark, known bool) {
	m = mark{part: part, sense: s}
	switch s {
	case sameWordsInAnyOrder:
		m.hash = chain(xxhash.Sum64(c.Sketches[part][:]), xxhash.Sum64(c.IDs[part][:]))
	case sameWordsButForIDs:
		m.hash = xxhash.Sum64(c.Sketches[part][:])
	default:
		if c.Digests == nil {
			return m, false
		}
		d := c.Digests[part]
		m.hash = [senses]uint64{
			sameText: d.Exact, sameButForClocks: d.Timeless, sameButForClocksAndIDs: d.Steady, sameButForNumbers: d.Letters,
		}[s]
	}
	return m, true
}

// steadyMark is equal for parts that differ only in clocks and random ids, as far as the cue can tell.
func (c *cue) steadyMark(part int) mark {
	m, known := c.mark(part, sameButForClocksAndIDs)
	if !known {
		m, _ = c.mark(part, sameWordsButForIDs)
	}
	return m
}

// finerSenses tell apart the requests of one question.
var finerSenses = []sense{sameText, sameButForClocks}

// question is the recorded requests that differ only in clocks and random ids.
type question struct {
	all    queue
	byMark map[mark]*queue // in the finer senses
}

// queue is replies in their recorded order.
type queue struct {
	replies []*reply
	next    int // all before it have been played
}

// first returns the earliest reply that has not been played, or nil.
func (q *queue) first(played playedSet) *reply {
	for ; q.next < len(q.replies); q.next++ {
		if !played[q.replies[q.next]] {
			return q.replies[q.next]
		}
	}
	return nil
}

type playedSet map[*reply]bool

// mostParallel is how far ahead of its turn a request is looked for by only some of its ids.
const mostParallel = 64

// reply returns the earliest, unless the request has the ids or the times of a later one.
func (q *question) reply(c *cue, played playedSet) *reply {
	fewest := &q.all
	for part := range parts {
		for _, s := range finerSenses {
			m, _ := c.mark(part, s)
			if same := q.byMark[m]; same != nil && len(same.replies) < len(fewest.replies) && same.first(played) != nil {
				fewest = same
			}
		}
	}
	best := fewest.first(played)
	for _, r := range fewest.replies[fewest.next:min(fewest.next+mostParallel, len(fewest.replies))] {
		for part := range parts {
			if !played[r] && c.IDs[part].isClearlyNearer(&r.Cue.IDs[part], &best.Cue.IDs[part]) {
				best = r
			}
		}
	}
	return best
}

func (q *question) cue() *cue { return &q.all.replies[0].Cue }

// rivals are the recorded requests of one place. Look-ups by mark keep the work for a
// request the same, however many there are.
type rivals struct {
	questions []*question
	byKey     map[[parts]mark]int // a question's index, by its parts without their clocks
	byMark    map[mark][]int      // the questions that have it, in order
	every     []int
}

func newRivals() *rivals { return &rivals{byKey: map[[parts]mark]int{}, byMark: map[mark][]int{}} }

func (rs *rivals) add(r *reply) {
	var key [parts]mark
	for part := range parts {
		key[part] = r.Cue.steadyMark(part)
	}
	at, asked := rs.byKey[key]
	if !asked {
		at = len(rs.questions)
		rs.byKey[key], rs.every = at, append(rs.every, at)
		rs.questions = append(rs.questions, &question{byMark: map[mark]*queue{}})
	}
	q := rs.questions[at]
	q.all.replies = append(q.all.replies, r)
	for part := range parts {
		for _, s := range finerSenses {
			if m, known := r.Cue.mark(part, s); known {
				q.byMark[m] = cmp.Or(q.byMark[m], &queue{})
				q.byMark[m].replies = append(q.byMark[m].replies, r)
			}
		}
		for s := range senses {
			m, known := r.Cue.mark(part, s)
			if i, listed := slices.BinarySearch(rs.byMark[m], at); known && !listed {
				rs.byMark[m] = slices.Insert(rs.byMark[m], i, at)
			}
		}
	}
}

var errAmbiguous = errors.New("ambiguous")

// find returns the reply to a request, or nil if that has been played.
func (rs *rivals) find(c *cue, played playedSet) (*reply, error) {
	left := rs.every
	for _, part := range partsBySteadiness {
		if len(left) > 1 {
			left = rs.narrow(left, c, part)
		}
	}
	var found *reply
	for _, at := range left {
		r := rs.questions[at].reply(c, played)
		if r != nil && found != nil {
			return nil, errAmbiguous
		}
		found = cmp.Or(found, r)
	}
	return found, nil
}

// narrow returns those of the questions left that one part of a request speaks for.
func (rs *rivals) narrow(left []int, c *cue, part int) []int {
	for s := range senses {
		m, _ := c.mark(part, s)
		same := intersect(left, rs.byMark[m], len(rs.every))
		if len(same) > 0 && s <= sameWordsInAnyOrder {
			return same // Their words have no more to say.
		}
		if len(same) > 0 {
			left = same
			break
		}
	}
	left = rs.nearest(left, c, func(c *cue) *sketch { return &c.Sketches[part] })
	return rs.nearest(left, c, func(c *cue) *sketch { return &c.IDs[part] })
}

// intersect takes sorted sets of the numbers below all. It may return one of them.
func intersect(a, b []int, all int) (both []int) {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(b) == all {
		return a
	}
	for _, n := range a {
		if _, found := slices.BinarySearch(b, n); found {
			both = append(both, n)
		}
	}
	return both
}

// nearest returns the question whose sketch has most words in common with the request's, and
// those that it does not clearly beat.
func (rs *rivals) nearest(left []int, c *cue, pick func(*cue) *sketch) (kept []int) {
	sketchOf := func(at int) *sketch { return pick(rs.questions[at].cue()) }
	request := pick(c)
	best := slices.MinFunc(left, func(a, b int) int { return request.distance(sketchOf(a)) - request.distance(sketchOf(b)) })
	for _, at := range left {
		if !request.isClearlyNearer(sketchOf(best), sketchOf(at)) {
			kept = append(kept, at)
		}
	}
	return kept
}
