package otelocc

import (
	"sync"
	"sync/atomic"
	"time"
)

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
	s.users--
	if s.users == 0 {
		<-s.limiter.slots
	}
}

// claim is one call's use of a slot. A call with no limiter has a nil claim.
type claim struct {
	*slot
	isRequest bool
	borrowed  bool
	returned  sync.Once
	host      *claim // the request that shares its slot with this call

	steps    atomic.Int64 // odd during a Read of the body
	hasGuest atomic.Bool
	watchMu  sync.Mutex
	watcher  *time.Timer
	released bool
}

const (
	// lookEvery is how often a body is checked for lying unread.
	lookEvery = 50 * time.Millisecond
	// unreadForRequests is how long it lies so before another request may share
	// its slot. That passes the server's cap, which a slow reader should not do.
	unreadForRequests = 2 * time.Second
)

// step comes before and after each Read of the body.
func (c *claim) step() {
	if c != nil {
		c.steps.Add(1)
	}
}

// watchBody watches, until the claim is released, for a caller who has stopped
// reading. It may be waiting for another call, which waits for this slot.
func (c *claim) watchBody() {
	if c != nil && cap(c.limiter.slots) != uncapped {
		c.look(-1, 0)
	}
}

func (c *claim) look(stepsBefore int64, unread time.Duration) {
	c.watchMu.Lock()
	defer c.watchMu.Unlock()
	if c.released {
		return
	}
	steps := c.steps.Load()
	if steps == stepsBefore && steps%2 == 0 {
		unread += lookEvery
		c.endLoan()
		c.offer(c.limiter.spareForTools)
	} else {
		unread = 0
	}
	if unread >= unreadForRequests {
		c.offer(c.limiter.spareForRequests)
	}
	c.watcher = time.AfterFunc(lookEvery, func() { c.look(steps, unread) })
}

// offer shares the slot with the first call that is waiting on spare, if there is one.
func (c *claim) offer(spare chan *claim) {
	if !c.hasGuest.CompareAndSwap(false, true) {
		return
	}
	c.join() // for the guest
	select {
	case spare <- c:
	default:
		c.leave()
		c.hasGuest.Store(false)
	}
}

// endLoan lets the next nested request borrow the slot.
func (c *claim) endLoan() {
	if c.borrowed {
		c.returned.Do(func() { <-c.lent })
	}
}

func (c *claim) release() {
	if c == nil || c.slot == nil {
		return
	}
	c.watchMu.Lock()
	c.released = true
	if c.watcher != nil {
		c.watcher.Stop()
	}
	c.watchMu.Unlock()
	if c.host != nil {
		c.host.hasGuest.Store(false)
	}
	c.endLoan()
	c.leave()
}
