package otelocc

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/names"
)

// Limiter caps the number of calls in flight. Transports and tool calls can
// share one. Calls get their slots in the order in which they asked, give up when
// their context ends, and hold a slot until their body or their tool call ends.
// The wait is recorded as the call's queue.
//
// Nesting never deadlocks. A tool call made with the context of a call that has a
// slot shares that slot. A request takes a free slot or borrows that one, a
// request at a time; it lets the next go early only if its body lies unread.
//
// Nor does an agent that stops reading a stream to make another call. A request
// whose body lies unread shares its slot with one waiting call at a time: with a
// tool call after 0.1 s, and with a request after 2 s. Before such a request is
// sent, the rest of that body is read into memory, so the server never sees both.
// Once an MCP server has made a request of its own in a reply, the requests that
// may answer it count as nested in that one.
type Limiter struct {
	slots  chan struct{} // has an element for each slot in use; blocked senders are served in order
	jitter time.Duration
	// A request whose body lies unread offers its slot to a waiting call on these.
	spareForTools, spareForRequests chan *claim
}

const uncapped = math.MaxInt32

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
		n = uncapped
	}
	l := &Limiter{slots: make(chan struct{}, n), spareForTools: make(chan *claim), spareForRequests: make(chan *claim)}
	for _, opt := range opts {
		opt.applyLimiter(l)
	}
	return l
}

// describe returns the attribute that tells what-if how many calls can overlap.
func (l *Limiter) describe() []attribute.KeyValue {
	if l.slots == nil || cap(l.slots) == uncapped {
		return nil
	}
	return []attribute.KeyValue{names.SlotsKey.Int(cap(l.slots))}
}

type claimKey struct{ limiter *Limiter }

// acquire waits for a slot, and returns a context in which calls can share it.
func (l *Limiter) acquire(ctx context.Context, isRequest bool) (context.Context, *claim, error) {
	if l.slots == nil {
		return ctx, nil, nil
	}
	c, err := &claim{isRequest: isRequest}, ctx.Err()
	if err != nil {
		return ctx, nil, err
	}
	outer, _ := ctx.Value(claimKey{l}).(*claim)
	if outer != nil && outer.join() {
		c.slot, c.paused = outer.slot, outer.paused
	}
	// A nested tool call just shares the outer slot, and so does a request within a request, as with
	// two transports on one limiter. Any other call waits.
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

// wait gets the claim a slot of its own, the loan of the one that it has joined,
// or a share in that of a request whose body lies unread.
func (l *Limiter) wait(ctx context.Context, c *claim) error {
	if c.slot == nil {
		spare := l.spareForTools
		if c.isRequest {
			spare = l.spareForRequests
		}
		select {
		case l.slots <- struct{}{}:
			l.giveSlot(c)
			return nil
		case c.offeredBy = <-spare:
			c.slot, c.paused = c.offeredBy.slot, c.offeredBy
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !c.isRequest {
		return nil
	}
	return l.borrow(ctx, c)
}

// borrow waits for the request's turn on the slot that it has joined, or for a free one.
func (l *Limiter) borrow(ctx context.Context, c *claim) error {
	// On the slot of a paused request, wait until the server has sent all of that reply, or asks back.
	// A nil channel blocks, which turns its case off.
	var serverDone, asked chan struct{}
	lent := c.lent
	if c.paused != nil && !c.paused.awaitsAnswer() {
		lent, serverDone, asked = nil, c.paused.serverDone, c.paused.asked
	}
	for {
		select {
		case lent <- struct{}{}: // first, which leaves the free slots to others
			c.borrowed = true
			return nil
		default:
		}
		if serverDone != nil {
			c.paused.body.readAhead()
		}
		select {
		case <-serverDone:
			lent, serverDone, asked = c.lent, nil, nil
		case <-asked:
			lent, serverDone, asked = c.lent, nil, nil
		case lent <- struct{}{}:
			c.borrowed = true
			return nil
		case l.slots <- struct{}{}:
			c.leave()
			l.giveSlot(c)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// giveSlot gives the claim the slot that has just been taken.
func (l *Limiter) giveSlot(c *claim) {
	c.slot, c.paused = &slot{limiter: l, lent: make(chan struct{}, 1), users: 1}, nil
}
