package otelocc

import (
	"container/list"
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Limiter caps the number of calls in flight. Transports and tool calls can
// share one. Calls get their slots in the order in which they asked, give up when
// their context ends, and hold a slot until their body or their tool call ends.
// The wait is recorded as the call's queue.
//
// A call made with the context of one that holds a slot takes a free slot or
// borrows that one, so nesting neither deadlocks nor passes the cap.
type Limiter struct {
	jitter time.Duration

	mu      sync.Mutex
	free    int
	waiters list.List // of *slot
}

// LimiterOption configures [NewLimiter].
type LimiterOption interface{ applyLimiter(*Limiter) }

type limiterOption func(*Limiter)

func (o limiterOption) applyLimiter(l *Limiter) { o(l) }

// WithJitter delays each call by a random time below limit once it has its slot,
// so that calls which were released together do not arrive together.
func WithJitter(limit time.Duration) LimiterOption {
	return limiterOption(func(l *Limiter) { l.jitter = limit })
}

// NewLimiter returns a limiter with n slots. If n is below 1 there is no cap.
func NewLimiter(n int, opts ...LimiterOption) *Limiter {
	l := &Limiter{free: n}
	if n < 1 {
		l.free = int(^uint(0) >> 2)
	}
	for _, opt := range opts {
		opt.applyLimiter(l)
	}
	return l
}

// slot is one call's claim on a limiter. The limiter's lock guards it.
type slot struct {
	limiter  *Limiter
	outer    *slot // that of the call around this one
	lender   *slot // whose place this one has; nil for one of the limiter's own
	lent     bool
	released bool
	waiting  *list.Element
	granted  chan struct{}
}

type slotKey struct{ limiter *Limiter }

// acquire waits for a slot, and returns a context in which calls can borrow it.
// A nil limiter returns a nil slot at once.
func (l *Limiter) acquire(ctx context.Context) (context.Context, *slot, error) {
	if l == nil {
		return ctx, nil, nil
	}
	if err := ctx.Err(); err != nil {
		return ctx, nil, err
	}
	s := &slot{limiter: l, granted: make(chan struct{})}
	s.outer, _ = ctx.Value(slotKey{l}).(*slot)
	l.request(s)

	err := await(ctx, s.granted)
	if err == nil && l.jitter > 0 {
		timer := time.NewTimer(rand.N(l.jitter))
		defer timer.Stop()
		err = await(ctx, timer.C)
	}
	if err != nil {
		s.release()
		return ctx, nil, err
	}
	return context.WithValue(ctx, slotKey{l}, s), s, nil
}

func await[T struct{} | time.Time](ctx context.Context, ready <-chan T) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Limiter) request(s *slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch holder := s.holder(); {
	case holder != nil && !holder.lent:
		s.grant(holder)
	case l.free > 0:
		l.free--
		s.grant(nil)
	default:
		s.waiting = l.waiters.PushBack(s)
	}
}

// holder returns the nearest slot around s that is still held.
func (s *slot) holder() *slot {
	for s.outer != nil && s.outer.released {
		s.outer = s.outer.outer
	}
	return s.outer
}

func (s *slot) grant(lender *slot) {
	if s.waiting != nil {
		s.limiter.waiters.Remove(s.waiting)
		s.waiting = nil
	}
	if s.lender = lender; lender != nil {
		lender.lent = true
	}
	close(s.granted)
}

// release gives the slot up, or its place in the queue.
func (s *slot) release() {
	if s == nil {
		return
	}
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	s.released = true
	if s.waiting != nil {
		l.waiters.Remove(s.waiting)
		return
	}
	if !s.lent { // Otherwise the borrower passes it on when it ends.
		lender := s.lender
		for lender != nil && lender.released {
			lender = lender.lender
		}
		l.passOn(lender)
	}
	l.lendIdleHolder(s)
}

// passOn gives a place that has come free to the first call that may have it.
func (l *Limiter) passOn(lender *slot) {
	for e := l.waiters.Front(); e != nil; e = e.Next() {
		if waiter := e.Value.(*slot); lender == nil || waiter.holder() == lender {
			waiter.grant(lender)
			return
		}
	}
	if lender == nil {
		l.free++
	} else {
		lender.lent = false
	}
}

// lendIdleHolder serves the calls that were waiting inside s, which can now
// borrow from the call around it.
func (l *Limiter) lendIdleHolder(s *slot) {
	if holder := s.holder(); holder != nil && !holder.lent {
		l.passOn(holder)
	}
}
