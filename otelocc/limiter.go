package otelocc

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// Limiter caps the number of calls in flight. Transports and tool calls can
// share one. Calls get their slots in the order in which they asked, give up when
// their context ends, and hold a slot until their body or their tool call ends.
// The wait is recorded as the call's queue.
//
// Nesting never deadlocks. A tool call made with the context of a call that has a
// slot shares that slot. A request takes a free slot or borrows that one, a
// request at a time; it lets the next go early only if its body lies unread.
type Limiter struct {
	slots  chan struct{} // has an element for each slot in use; blocked senders are served in order
	jitter time.Duration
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
	if n < 1 {
		n = math.MaxInt32
	}
	l := &Limiter{slots: make(chan struct{}, n)}
	for _, opt := range opts {
		opt.applyLimiter(l)
	}
	return l
}

// slot is in use until the call that took it, and all that share it, have ended.
type slot struct {
	limiter *Limiter
	lent    chan struct{} // has an element while a nested request has borrowed the slot

	mu    sync.Mutex
	users int
}

// join reports whether the slot is still in use, and if so counts another user.
func (s *slot) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users > 0 {
		s.users++
	}
	return s.users > 0
}

func (s *slot) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 {
		<-s.limiter.slots
	}
}

// claim is one call's use of a slot.
type claim struct {
	*slot
	isRequest bool
	borrowed  bool
	returned  sync.Once
}

type claimKey struct{ limiter *Limiter }

// acquire waits for a slot, and returns a context in which calls can share it.
func (l *Limiter) acquire(ctx context.Context, isRequest bool) (context.Context, *claim, error) {
	if l == nil || l.slots == nil {
		return ctx, nil, nil
	}
	c, err := &claim{isRequest: isRequest}, ctx.Err()
	if err != nil {
		return ctx, nil, err
	}
	outer, _ := ctx.Value(claimKey{l}).(*claim)
	if outer != nil && outer.join() {
		c.slot = outer.slot
	}
	if c.slot == nil || isRequest && !outer.isRequest {
		err = l.wait(ctx, c)
	}
	if err == nil && l.jitter > 0 {
		select {
		case <-time.After(rand.N(l.jitter)):
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		c.release()
		return ctx, nil, err
	}
	return context.WithValue(ctx, claimKey{l}, c), c, nil
}

// wait gets the claim a slot of its own, or the loan of the one that it has joined.
func (l *Limiter) wait(ctx context.Context, c *claim) error {
	var lent chan struct{}
	if c.slot != nil {
		lent = c.lent
	}
	select {
	case lent <- struct{}{}: // first, which leaves the free slots to others
		c.borrowed = true
		return nil
	default:
	}
	select {
	case lent <- struct{}{}:
		c.borrowed = true
	case l.slots <- struct{}{}:
		if c.slot != nil {
			c.leave()
		}
		c.slot = &slot{limiter: l, lent: make(chan struct{}, 1), users: 1}
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// endLoan lets the next nested request borrow the slot.
func (c *claim) endLoan() {
	if c.borrowed {
		c.returned.Do(func() { <-c.lent })
	}
}

func (c *claim) release() {
	if c != nil && c.slot != nil {
		c.endLoan()
		c.leave()
	}
}
