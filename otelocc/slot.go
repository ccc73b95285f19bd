package otelocc

import (
	"io"
	"net/http"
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
	// behind is that request for this call, and for those nested in it. Their requests wait
	// until the server has sent all of its reply.
	behind *claim

	body *pausableBody
	// mayAskBack says that the server may keep its reply open until a later request answers it.
	mayAskBack bool
	isAhead    atomic.Bool   // its reply is being read into memory
	offServer  chan struct{} // closed once the server is done with it
	steps      atomic.Int64  // odd during a Read of the body
	hasGuest   atomic.Bool
	watchMu    sync.Mutex
	watcher    *time.Timer
	released   bool
}

const (
	// lookEvery is how often a body is checked for lying unread.
	lookEvery = 50 * time.Millisecond
	// unreadForRequests is how long it lies so before it is read ahead for another
	// request. That takes memory, which a reader who is only slow should not cost.
	unreadForRequests = 2 * time.Second
)

// step comes before and after each Read of the body.
func (c *claim) step() { c.steps.Add(1) }

// watch returns the body to give to the caller. Until the claim is released, it watches for
// one who has stopped reading: they may be waiting for another call, which waits for this slot.
func (c *claim) watch(req *http.Request, body io.ReadCloser) io.ReadCloser {
	if c == nil || cap(c.limiter.slots) == uncapped {
		return body
	}
	c.body, c.offServer = newPausableBody(body, c), make(chan struct{})
	c.mayAskBack = req.Header.Get("Mcp-Session-Id") != "" || req.Header.Get("Mcp-Protocol-Version") != ""
	c.look(-1, 0)
	return c.body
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

// leaveServer notes that the request has ended. If its reply was read ahead on the slot of
// an outer call, that slot stays taken. So the offers go on, until the caller reads again.
func (c *claim) leaveServer() {
	if c == nil {
		return
	}
	if c.offServer != nil {
		close(c.offServer)
	}
	if c.isAhead.Load() && c.borrowed && c.host == nil {
		c.endLoan()
	} else {
		c.release()
	}
}

func (c *claim) release() {
	if c == nil || c.slot == nil {
		return
	}
	c.watchMu.Lock()
	wasReleased := c.released
	c.released = true
	if c.watcher != nil {
		c.watcher.Stop()
	}
	c.watchMu.Unlock()
	if wasReleased {
		return
	}
	if c.host != nil {
		c.host.hasGuest.Store(false)
	}
	c.endLoan()
	c.leave()
}
