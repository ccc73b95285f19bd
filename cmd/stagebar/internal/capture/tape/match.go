package tape

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Several recorded requests can have one position: the first calls of parallel sub-agents do,
// and so do the attempts of a call that was retried. They are the candidates for a new request
// in that position, and this is how one is chosen:
//
//  1. Candidates that differ only in clocks and random ids, as retries do, form a group. Its
//     replies are given in the recorded order, unless the request has the very ids or times
//     of a later one.
//  2. Groups, such as two sub-agents with different tasks, are ruled out part by part, first
//     by the part that a rerun changes least. Those stay that equal the request at the
//     strictest level at which any does. Of several, those stay that are nearest to it in words.
//  3. If several groups with replies are left even then, the request is refused. A guess could
//     hand one sub-agent the tool calls of another.

// partsBySteadiness begins with the model's last answer, which came from the tape itself.
var partsBySteadiness = [parts]int{answerPart, openingPart, newInputPart, middlePart, setupPart}

// level is how strictly two parts are compared, the strictest first.
type level int

const (
	sameText               level = iota
	sameButForClocks             // a test run took 12ms, and now 14ms
	sameButForClocksAndIDs       // a job has a new random id
	sameWordsInAnyOrder          // a parallel search lists its files in another order
	sameWordsButForIDs           // both of those at once
	sameButForNumbers            // a process id or a port has changed
	levels
)

// partKey is equal for two fingerprints if one of their parts is the same at one level.
type partKey struct {
	part  int
	level level
	hash  uint64
}

// partKey returns false for a level that a tape without digests cannot tell.
func (f *fingerprint) partKey(part int, l level) (k partKey, known bool) {
	k = partKey{part: part, level: l}
	switch l {
	case sameWordsInAnyOrder:
		k.hash = chain(xxhash.Sum64(f.Sketches[part][:]), xxhash.Sum64(f.IDs[part][:]))
	case sameWordsButForIDs:
		k.hash = xxhash.Sum64(f.Sketches[part][:])
	default:
		if f.Digests == nil {
			return k, false
		}
		d := f.Digests[part]
		k.hash = [levels]uint64{
			sameText: d.Exact, sameButForClocks: d.Timeless, sameButForClocksAndIDs: d.Steady, sameButForNumbers: d.Letters,
		}[l]
	}
	return k, true
}

// steadyKey is equal for parts that differ only in clocks and random ids. On a tape without
// digests, the sketch is the nearest thing to that.
func (f *fingerprint) steadyKey(part int) partKey {
	k, known := f.partKey(part, sameButForClocksAndIDs)
	if !known {
		k, _ = f.partKey(part, sameWordsButForIDs)
	}
	return k
}

// exactLevels tell apart the requests of one group.
var exactLevels = []level{sameText, sameButForClocks}

// group is the recorded requests that differ only in clocks and random ids.
type group struct {
	all       queue
	byPartKey map[partKey]*queue // at the exact levels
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

// mostParallel bounds the search in a group for a request that shares only some of its ids with
// a recorded one. Parallel calls may arrive in a new order, but not further out of it than this.
const mostParallel = 64

// reply returns the earliest, unless the request has the ids or the times of a later one.
func (g *group) reply(f *fingerprint, played playedSet) *reply {
	fewest := &g.all
	for part := range parts {
		for _, l := range exactLevels {
			k, _ := f.partKey(part, l)
			if same := g.byPartKey[k]; same != nil && len(same.replies) < len(fewest.replies) && same.first(played) != nil {
				fewest = same
			}
		}
	}
	best := fewest.first(played)
	for _, r := range fewest.replies[fewest.next:min(fewest.next+mostParallel, len(fewest.replies))] {
		for part := range parts {
			if !played[r] && f.IDs[part].isClearlyNearer(&r.Fingerprint.IDs[part], &best.Fingerprint.IDs[part]) {
				best = r
			}
		}
	}
	return best
}

func (g *group) fingerprint() *fingerprint { return &g.all.replies[0].Fingerprint }

// candidates are the recorded requests of one position. Look-ups by key keep the work for a
// request the same, however many there are.
type candidates struct {
	groups    []*group
	byKey     map[[parts]partKey]int // a group's index, by its parts without their clocks
	byPartKey map[partKey][]int      // the groups that have it, in order
	every     []int                  // the index of each group
}

func newCandidates() *candidates {
	return &candidates{byKey: map[[parts]partKey]int{}, byPartKey: map[partKey][]int{}}
}

func (cs *candidates) add(r *reply) {
	var key [parts]partKey
	for part := range parts {
		key[part] = r.Fingerprint.steadyKey(part)
	}
	at, exists := cs.byKey[key]
	if !exists {
		at = len(cs.groups)
		cs.byKey[key], cs.every = at, append(cs.every, at)
		cs.groups = append(cs.groups, &group{byPartKey: map[partKey]*queue{}})
	}
	g := cs.groups[at]
	g.all.replies = append(g.all.replies, r)
	for part := range parts {
		for _, l := range exactLevels {
			if k, known := r.Fingerprint.partKey(part, l); known {
				g.byPartKey[k] = cmp.Or(g.byPartKey[k], &queue{})
				g.byPartKey[k].replies = append(g.byPartKey[k].replies, r)
			}
		}
		for l := range levels {
			k, known := r.Fingerprint.partKey(part, l)
			if i, listed := slices.BinarySearch(cs.byPartKey[k], at); known && !listed {
				cs.byPartKey[k] = slices.Insert(cs.byPartKey[k], i, at)
			}
		}
	}
}

var errAmbiguous = errors.New("ambiguous")

// find returns the reply to a request, or nil if that has been played.
func (cs *candidates) find(f *fingerprint, played playedSet) (*reply, error) {
	left := cs.every
	for _, part := range partsBySteadiness {
		if len(left) > 1 {
			left = cs.narrow(left, f, part)
		}
	}
	var found *reply
	for _, at := range left {
		r := cs.groups[at].reply(f, played)
		if r != nil && found != nil {
			return nil, errAmbiguous
		}
		found = cmp.Or(found, r)
	}
	return found, nil
}

// narrow returns those of the groups left that best match one part of a request.
func (cs *candidates) narrow(left []int, f *fingerprint, part int) []int {
	for l := range levels {
		k, _ := f.partKey(part, l)
		same := intersect(left, cs.byPartKey[k], len(cs.every))
		if len(same) > 0 && l <= sameWordsInAnyOrder {
			return same // They have the same words, so their sketches cannot tell them apart.
		}
		if len(same) > 0 {
			left = same
			break
		}
	}
	left = cs.nearest(left, f, func(f *fingerprint) *sketch { return &f.Sketches[part] })
	return cs.nearest(left, f, func(f *fingerprint) *sketch { return &f.IDs[part] })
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

// nearest returns the group whose sketch has most words in common with the request's, and
// those that it does not clearly beat.
func (cs *candidates) nearest(left []int, f *fingerprint, pick func(*fingerprint) *sketch) (kept []int) {
	sketchOf := func(at int) *sketch { return pick(cs.groups[at].fingerprint()) }
	request := pick(f)
	best := slices.MinFunc(left, func(a, b int) int {
		return request.distance(sketchOf(a)) - request.distance(sketchOf(b))
	})
	for _, at := range left {
		if !request.isClearlyNearer(sketchOf(best), sketchOf(at)) {
			kept = append(kept, at)
		}
	}
	return kept
}
