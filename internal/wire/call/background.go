package call

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stagebar/stagebar/internal/model/work"
)

// maxQueued is how many background replies are waited for. Past it the oldest is forgotten.
const maxQueued = 1024

// background holds the model calls that a server has queued, to run them in the background, as
// OpenAI's Responses can. The request that queued one, and those that poll it, are plain HTTP calls.
// The model call's span is made only when a poll finds it done: the agent may never poll, and
// a span that was started earlier would then stay open.
type background struct {
	mu   sync.Mutex
	byID map[string]*queued
}

type queued struct {
	Target
	requestInfo
	id     string
	parent context.Context
}

func (b *background) add(id string, c *Call) {
	if id == "" {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byID == nil {
		b.byID = map[string]*queued{}
	}
	if len(b.byID) >= maxQueued {
		byStart := func(p, q *queued) int { return p.Start.Compare(q.Start) }
		oldest := slices.MinFunc(slices.Collect(maps.Values(b.byID)), byStart)
		delete(b.byID, oldest.id)
	}
	b.byID[id] = &queued{c.Target, c.request.requestInfo, id, context.WithoutCancel(c.parent)}
}

// remove reports whether q was still there, since two polls can find it done.
func (b *background) remove(q *queued) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	found := b.byID[q.id] == q
	delete(b.byID, q.id)
	return found
}

// Polls reports whether id is that of a queued reply. If so, c is treated as a poll of it.
func (c *Call) Polls(id string) bool {
	b := &c.client.background
	b.mu.Lock()
	defer b.mu.Unlock()
	c.reply.polled = b.byID[id]
	return c.reply.polled != nil
}

// endPoll records the model call that c polled, if it is done.
func (c *Call) endPoll() {
	if c.reply.reader == nil {
		return
	}
	q, facts := c.reply.polled, c.reply.reader.End()
	if !facts.Finished || !c.client.background.remove(q) {
		return
	}
	var model Call
	c.client.Start(q.parent, &model, q.Target)
	facts.Streamed = false
	model.request.requestInfo, model.reply = q.requestInfo, reply{answered: true, received: c.reply.received, facts: facts}
	model.Enter(work.FirstByte, model.Start)
	model.Stop(c.end)
	model.End(facts.Error)
}
