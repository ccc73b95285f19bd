package call

import (
	"time"

	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// progressEvery is how often an open span is told of its latest byte, for watch.
const progressEvery = 250 * time.Millisecond

// reply is what has come back so far.
type reply struct {
	answered bool // its first byte has come
	received int64
	lastByte time.Time
	shown    time.Duration // the last byte's time as the span has it

	reader      *modelapi.Reader // nil unless it is being read
	facts       modelapi.Facts   // once it has ended
	fromHeaders modelapi.Figures
	polled      *queued // the background call that this one polls
	settled     bool
	ask         *ask

	hasToken               bool
	firstChunk, firstToken time.Duration
	silence, longestGap    time.Duration
}

// Answer notes the reply's first byte.
func (c *Call) Answer(at time.Time) {
	c.reply.answered, c.reply.lastByte = true, at
	c.Enter(work.FirstByte, at)
	c.Enter(work.FirstToken, at)
	c.Event(names.EventFirstByte, at)
}

// Answered reports whether the reply has begun.
func (c *Call) Answered() bool { return c.reply.answered }

// Received returns the size of the reply so far.
func (c *Call) Received() int64 { return c.reply.received }

// ReadReply says that what is received may be a model's reply, in the given
// media type and encoding. fromHeaders has the figures of the response's headers.
func (c *Call) ReadReply(mediaType, encoding string, fromHeaders modelapi.Figures) {
	route := c.Route
	if c.reply.polled != nil {
		route = c.reply.polled.Route
	}
	c.reply.reader, c.reply.fromHeaders = &modelapi.Reader{}, fromHeaders
	c.reply.reader.Begin(route, mediaType, encoding)
}

// Receive takes the next bytes of the reply. The agent began to wait for them at since,
// and got them at at.
func (c *Call) Receive(p []byte, since, at time.Time) {
	c.receive(int64(len(p)), since, at, func(reader *modelapi.Reader) { reader.Feed(p) })
}

func (c *Call) receive(size int64, since, at time.Time, feed func(*modelapi.Reader)) {
	r := &c.reply
	r.received += size
	r.wait(since, at)
	if elapsed := at.Sub(c.Start); elapsed-r.shown >= progressEvery {
		r.shown = elapsed
		c.Note(Millis(names.LastByteKey, elapsed))
	}
	if r.reader == nil {
		return
	}
	facts := r.reader.Facts()
	events, finished := facts.Events, facts.Finished
	feed(r.reader)
	if facts.Events == events || r.polled != nil {
		return
	}
	if events == 0 {
		r.firstChunk = at.Sub(c.Start)
		c.formatIs(facts.API)
	}
	if r.hasToken && !finished {
		r.longestGap = max(r.longestGap, r.silence)
	}
	r.silence = 0
	if !r.hasToken && facts.HasToken && facts.Streamed {
		r.hasToken, r.firstToken = true, at.Sub(c.Start)
		c.Enter(work.Stream, at)
		c.Event(names.EventFirstToken, at)
	}
	// The agent may send its next request before it has read this body to its end.
	if facts.Finished && !r.settled {
		c.settle(facts, at)
	}
}

// wait adds to the current silence. Only the time in which the agent was reading counts, since
// the server may have sent its bytes while the agent was busy:
//
//	lastByte          since           until
//	   |  agent is busy  |  agent reads  |
//	                     |--- silence ---|
func (r *reply) wait(since, until time.Time) {
	r.silence += max(min(until.Sub(since), until.Sub(r.lastByte)), 0)
	r.lastByte = until
}

// Waited notes that the agent waited for more of the reply, and none came.
func (c *Call) Waited(since, until time.Time) { c.reply.wait(since, until) }

// Facts returns what the reply of a call that has stopped has shown.
func (c *Call) Facts() *modelapi.Facts {
	r := &c.reply
	if r.reader != nil && r.polled == nil {
		r.facts, r.reader = r.reader.End(), nil
		r.facts.Figures = r.facts.Or(r.fromHeaders)
	}
	return &r.facts
}

// settle stores what the next request needs of this reply: its usage, to judge the cache, and
// the tools that it asked for. It runs at the model's last event, and again when the call ends.
func (c *Call) settle(facts *modelapi.Facts, at time.Time) {
	defer contain.Panic(nil)
	c.reply.settled = true
	c.formatIs(facts.API)
	c.request.close()
	if c.request.weight != nil {
		c.request.weight.Replied(facts)
	}
	if facts.Finished && len(c.request.newWords) > 0 {
		c.client.prompted.add(promptedCall{c.span.SpanContext().SpanID(), c.Start, c.request.newWords})
		c.request.newWords = nil
	}
	if len(facts.Tools) > 0 && c.span.IsRecording() {
		c.reply.ask = c.client.asks.note(c.reply.ask, c, facts.Tools, at)
	}
}

// describeReply notes our own attributes of a model call.
func (c *Call) describeReply(facts *modelapi.Facts, errorType string) {
	r := &c.reply
	if r.hasToken && !facts.Abandoned {
		if !facts.Finished { // It may have broken off in a silence.
			r.longestGap = max(r.longestGap, r.silence)
		}
		c.Note(Millis(names.LongestGapKey, r.longestGap))
	}
	if facts.ServerTime.Known() {
		c.Note(Millis(names.ServerTimeKey, time.Duration(facts.ServerTime.N())))
	}
	if facts.Finished && !facts.Abandoned && errorType == "" && !c.Route.Embeds() {
		asked := make([]string, len(facts.Tools))
		for i, tool := range facts.Tools {
			asked[i] = nameOf(tool)
		}
		c.Note(names.ToolsAskedKey.StringSlice(asked))
		if c.request.usageUnasked && !facts.Usage.InputTokens.Known() {
			c.Note(names.UsageUnaskedKey.Bool(true))
		}
	}
	if c.request.weight != nil {
		c.Note(c.request.weight.Attributes()...)
	}
}
