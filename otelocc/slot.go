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
	offeredBy *claim // the paused request that offered its slot to this call
	// paused is the paused request on whose slot this call, or one around it, runs. A request
	// here is not sent until the server has sent all of that one's reply.
	paused *claim

	body       *pausableBody
	asked      chan struct{} // closed once an MCP server has made a request in its reply; nil for any other
	isAhead    atomic.Bool   // its reply is being read into memory
	serverDone chan struct{} // closed once the server is done with it
	steps      atomic.Int64  // odd during a Read of the body
	isShared   atomic.Bool
	watchMu    sync.Mutex
	watcher    *time.Timer
	released   bool
}

const (
	// checkEvery is how often a body is checked for lying unread.
	checkEvery = 50 * time.Millisecond
	// unreadForRequests is how long a body lies unread before it is read ahead for another request.
	// Reading ahead takes memory, so this is long enough not to catch a reader that is only slow.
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
	if isMCP(req) {
		c.asked = make(chan struct{})
		body = &questionBody{ReadCloser: body, asked: c.asked}
	}
	c.body, c.serverDone = newPausableBody(body, c), make(chan struct{})
	c.checkUnread(-1, 0)
	return c.body
}

// checkUnread checks whether the body has been read since the last check, offers the slot if it has not,
// and schedules the next check. unread is how long the body has lain unread so far.
func (c *claim) checkUnread(stepsBefore int64, unread time.Duration) {
	c.watchMu.Lock()
	defer c.watchMu.Unlock()
	if c.released {
		return
	}
	steps := c.steps.Load()
	if steps == stepsBefore && steps%2 == 0 {
		unread += checkEvery
		c.endLoan()
		c.offer(c.limiter.spareForTools)
	} else {
		unread = 0
	}
	if unread >= unreadForRequests || c.awaitsAnswer() {
		c.offer(c.limiter.spareForRequests)
	}
	c.watcher = time.AfterFunc(checkEvery, func() { c.checkUnread(steps, unread) })
}

// awaitsAnswer reports whether the server cannot go on without another request.
func (c *claim) awaitsAnswer() bool {
	select {
	case <-c.asked:
		return true
	default:
		return false
	}
}

// offer shares the slot with the first call that is waiting on spare, if there is one.
func (c *claim) offer(spare chan *claim) {
	if !c.isShared.CompareAndSwap(false, true) {
		return
	}
	c.join() // on behalf of the call that takes the offer
	select {
	case spare <- c:
	default:
		c.leave()
		c.isShared.Store(false)
	}
}

// endLoan lets the next nested request borrow the slot.
func (c *claim) endLoan() {
	if c.borrowed {
		c.returned.Do(func() { <-c.lent })
	}
}

// leaveServer notes that the request has ended, which usually releases the claim. The exception is
// a reply that was read ahead on a slot borrowed from an outer call. That call keeps the slot, and
// may still be waiting for another, so the offers go on until the caller has read or closed the body.
func (c *claim) leaveServer() {
	if c == nil {
		return
	}
	if c.serverDone != nil {
		close(c.serverDone)
	}
	if c.isAhead.Load() && c.borrowed && c.offeredBy == nil {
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
	if c.offeredBy != nil {
		c.offeredBy.isShared.Store(false)
	}
	c.endLoan()
	c.leave()
}
