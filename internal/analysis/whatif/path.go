package whatif

import (
	"cmp"
	"container/heap"
	"slices"
)

// A point is a moment of a run, such as the start of a step. It comes once every arc into it has been gone through.
type point = int32

// arc says that one point comes no sooner than some time after another.
type arc struct {
	from, to point
	length   int64
	// An arc with a pool needs one of its slots first, which it holds until the point frees.
	pool  *pool
	frees point
}

// pool is a number of slots, which go to those who have waited longest.
type pool struct{ size int }

// maxLength keeps a prediction from overflowing. It is about nine years.
const maxLength = 1 << 58

// longestPaths returns for each point the length of the longest path to it. The arcs have no cycle.
//
// Who gets a slot depends on who asks first, so the points are settled in the order of their times.
func longestPaths(points int, arcs []arc) []int64 {
	p := newPaths(points, arcs)
	for {
		for len(p.due) > 0 {
			p.settle(heap.Pop(&p.due).(moment))
		}
		if !p.breakDeadlock() {
			return p.times
		}
	}
}

type paths struct {
	arcs    []arc   // by from
	first   []int32 // for each point, the first arc that leaves it
	pending []int32 // for each point, the arcs into it that are still to be gone through
	times   []int64
	due     moments
	now     int64
	queues  map[*pool]*queue
	inOrder []*queue
	held    map[point][]*queue // by the point that frees a slot in each
}

// queue is the state of a pool.
type queue struct {
	free    int
	waiting []arc
}

func newPaths(points int, arcs []arc) *paths {
	p := &paths{
		arcs: arcs, first: make([]int32, points+1), pending: make([]int32, points), times: make([]int64, points),
		queues: map[*pool]*queue{}, held: map[point][]*queue{},
	}
	slices.SortStableFunc(arcs, func(a, b arc) int { return cmp.Compare(a.from, b.from) })
	for _, a := range arcs {
		p.first[a.from+1]++
		p.pending[a.to]++
	}
	for at := range point(points) {
		p.first[at+1] += p.first[at]
		if p.pending[at] == 0 {
			heap.Push(&p.due, moment{0, at})
		}
	}
	return p
}

// settle frees the slots that were held until a point, and goes through the arcs that leave it.
func (p *paths) settle(m moment) {
	p.now = m.time
	for _, q := range p.held[m.point] {
		q.free++
		p.admit(q)
	}
	delete(p.held, m.point)
	for _, a := range p.arcs[p.first[m.point]:p.first[m.point+1]] {
		if a.pool == nil {
			p.pass(a)
			continue
		}
		q := p.queues[a.pool]
		if q == nil {
			q = &queue{free: a.pool.size}
			p.queues[a.pool], p.inOrder = q, append(p.inOrder, q)
		}
		q.waiting = append(q.waiting, a)
		p.admit(q)
	}
}

func (p *paths) admit(q *queue) {
	for q.free > 0 && len(q.waiting) > 0 {
		p.admitFirst(q)
	}
}

func (p *paths) admitFirst(q *queue) {
	a := q.waiting[0]
	q.free, q.waiting = q.free-1, q.waiting[1:]
	p.held[a.frees] = append(p.held[a.frees], q)
	p.pass(a)
}

func (p *paths) pass(a arc) {
	p.times[a.to] = max(p.times[a.to], min(p.now+a.length, maxLength))
	if p.pending[a.to]--; p.pending[a.to] == 0 {
		heap.Push(&p.due, moment{p.times[a.to], a.to})
	}
}

// breakDeadlock lets one more in where all who hold a slot wait for someone who has none. A real
// limiter does the same: a call within another shares its slot. It reports whether anyone waited.
func (p *paths) breakDeadlock() bool {
	at := slices.IndexFunc(p.inOrder, func(q *queue) bool { return len(q.waiting) > 0 })
	if at >= 0 {
		p.admitFirst(p.inOrder[at])
	}
	return at >= 0
}

type moment struct {
	time  int64
	point point
}

// moments is a heap, with the earliest on top.
type moments []moment

func (m moments) Len() int      { return len(m) }
func (m moments) Swap(i, j int) { m[i], m[j] = m[j], m[i] }
func (m moments) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(m[i].time, m[j].time), cmp.Compare(m[i].point, m[j].point)) < 0
}
func (m *moments) Push(x any) { *m = append(*m, x.(moment)) }
func (m *moments) Pop() any {
	last := (*m)[len(*m)-1]
	*m = (*m)[:len(*m)-1]
	return last
}
