package agentlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Conversation is what all agents' logs have in common: a prompt opens a turn, in which
// replies and the results of tools alternate. A [Parser] tells it what each line says.
type Conversation struct {
	log Log
	// Turn is the one under way, or nil. Turns are all so far.
	Turn    *Turn
	Turns   []*Turn
	pending map[string]*Tool // the tools that have no result yet, by call id
	resumed int64
	// Ready is when the agent last had all that it needed to send a request. For
	// want of a better time, the next model call starts then. It is 0 after a line was lost.
	Ready int64
}

// Begin ends the turn under way, and opens the next.
func (c *Conversation) Begin(next Turn) {
	if c.Turn != nil && len(c.Turn.Replies) == 0 { // A command such as /model is no prompt.
		c.Drop()
	}
	next.format, next.End = c.log.format, next.Start
	c.Turn, c.Turns, c.Ready, c.resumed, c.pending = &next, append(c.Turns, &next), next.Start, 0, map[string]*Tool{}
}

// End ends the turn under way.
func (c *Conversation) End() {
	if c.Turn != nil {
		c.Turn.isOver = true
	}
	c.Turn = nil
}

// Drop forgets the turn under way.
func (c *Conversation) Drop() {
	if last := len(c.Turns) - 1; last >= 0 && c.Turns[last] == c.Turn {
		c.Turns = c.Turns[:last]
	}
	c.Turn = nil
}

// longestBackground is how long a turn is taken to wait for work in the background. What ends
// later, as a server does, was left running.
const longestBackground = int64(time.Hour)

// Resume goes on with a turn whose background work has ended. The time since it last did anything
// was a wait for that work, unless the work was stopped, or a person gave another prompt.
func (c *Conversation) Resume(t *Turn, at int64, what string, wasAwaited bool) {
	if c.Turn != nil && len(c.Turn.Replies) == 0 && c.Turn != t {
		c.Drop()
	}
	wait := part{interval.Interval{Start: t.End, End: at}, work.OwnerBackground, cmp.Or(what, work.UnnamedWork)}
	if !wasAwaited || t != c.Turns[len(c.Turns)-1] || wait.Length() > longestBackground {
		wait.owner, wait.command = work.OwnerIdle, ""
	}
	if wait.Length() > 0 {
		t.parts = append(t.parts, wait)
	}
	t.isOver = false
	c.Turn, c.Ready, c.resumed, c.pending = t, at, at, map[string]*Tool{}
	c.Reach(at)
}

// Finish passes the turns on. Those without a model call are dropped.
func (c *Conversation) Finish() {
	c.Turns = slices.DeleteFunc(c.Turns, func(t *Turn) bool {
		return len(t.Replies) == 0 && (t != c.Turn || !c.log.file.isLive)
	})
	takeWaitFromThoughts(c.Turns)
	c.log.file.turns = append(c.log.file.turns, c.Turns...)
	c.Turn, c.Turns = nil, nil
}

// Reach notes that the turn went on until then.
func (c *Conversation) Reach(at int64) { c.Turn.End = max(c.Turn.End, at) }

// Prepared notes that the agent was still putting its next request together then.
func (c *Conversation) Prepared(at int64) { c.Ready = max(c.Ready, at) }

// LastReply returns nil before the turn's first.
func (c *Conversation) LastReply() *Reply {
	if c.Turn == nil || len(c.Turn.Replies) == 0 {
		return nil
	}
	return c.Turn.Replies[len(c.Turn.Replies)-1]
}

// IsAnswered reports whether the last reply was a final answer.
func (c *Conversation) IsAnswered() bool {
	last := c.LastReply()
	return last != nil && len(last.Asked) == 0 && last.ErrorType == "" && last.Purpose != names.PurposeCompaction
}

// AddReply adds a model call, of which something is seen at a time.
func (c *Conversation) AddReply(model string, at int64) *Reply {
	next := &Reply{Start: cmp.Or(c.Ready, at), Model: model, firstLine: at}
	if last := c.LastReply(); last != nil {
		next.Start = max(next.Start, last.End)
	}
	next.Start = min(next.Start, at)
	next.End = next.Start
	c.Turn.Replies = append(c.Turn.Replies, next)
	c.ExtendReply(at)
	return next
}

// ExtendReply notes that the last reply went on until then.
func (c *Conversation) ExtendReply(at int64) {
	last := c.LastReply()
	if silence := (interval.Interval{Start: last.End, End: at}); silence.Length() > last.silence.Length() {
		last.silence = silence
	}
	last.End = max(last.End, at)
	c.Reach(at)
}

// Ask notes that the last reply asked for a tool. It returns nil for a call that it has already.
func (c *Conversation) Ask(callID, toolName string, at int64) *Tool {
	if c.pending[callID] != nil {
		return nil
	}
	last := c.LastReply()
	t := &Tool{ID: strings.Clone(callID), Name: cmp.Or(toolName, work.Tool.String()), Asked: at, reply: last}
	last.Asked, c.Turn.Tools, c.pending[t.ID] = append(last.Asked, t.Name), append(c.Turn.Tools, t), t
	return t
}

// Pending returns a tool call that has no result yet, or nil.
func (c *Conversation) Pending(callID string) *Tool { return c.pending[callID] }

// Answer ends a tool call and returns it, or nil if no such call is pending.
func (c *Conversation) Answer(callID string, at int64) *Tool {
	t := c.pending[callID]
	if t == nil || c.Turn == nil {
		return nil
	}
	delete(c.pending, callID)
	t.End = max(at, t.Asked)
	c.Prepared(at)
	c.Reach(at)
	return t
}

// longestHook is the agents' default limit on a hook.
const longestHook = int64(10 * time.Minute)

// AddHook notes that the turn waited for a hook, whose command may be empty.
func (c *Conversation) AddHook(command string, from, to int64) {
	hook := part{interval.Interval{Start: max(from, c.Turn.Start), End: to}, work.OwnerHooks, command}
	if hook.Length() > longestHook {
		hook.owner, hook.command = work.OwnerIdle, ""
	}
	if hook.Length() > 0 {
		c.Turn.parts = append(c.Turn.parts, hook)
		c.Reach(to)
	}
}

// ReadClock notes how long the agent says that it has worked. Its clock stops while a dialog is open.
func (c *Conversation) ReadClock(at int64, worked time.Duration) {
	c.Turn.readings = append(c.Turn.readings, reading{at, int64(worked), c.resumed})
}

// Cancel notes that a person stopped the model call under way, if there was one. It may have
// left no other trace.
func (c *Conversation) Cancel(model string, at int64) {
	last := c.LastReply()
	switch {
	case c.IsAnswered() && at-last.End < QuickestCall: // What had come of it was written down.
		last.Interrupted = true
	case len(c.pending) == 0 && c.Ready != 0 && at-c.Ready > QuickestCall && (!c.IsAnswered() || c.Ready > last.End):
		c.AddReply(model, at).Interrupted = true
	}
}

// Interrupt ends the turn, which a person has stopped.
func (c *Conversation) Interrupt(model string, at int64) {
	if c.Turn == nil {
		return
	}
	c.Cancel(model, at)
	for _, t := range c.pending {
		t.End = max(at, t.Asked)
		c.Reach(at)
	}
	c.End()
}

// QuickestCall is less than any model takes to answer, and more than lies between
// two lines that are written together.
const QuickestCall = int64(50 * time.Millisecond)

// takeWaitFromThoughts leaves of each reply's thinking only what is more than the usual wait
// for a first line, which is taken from the quicker replies.
func takeWaitFromThoughts(turns []*Turn) {
	var waits []int64
	for _, t := range turns {
		for _, r := range t.Replies {
			if r.firstLine > r.Start {
				waits = append(waits, r.firstLine-r.Start)
			}
		}
	}
	if len(waits) == 0 {
		return
	}
	slices.Sort(waits)
	for _, t := range turns {
		for _, r := range t.Replies {
			r.Thought = max(r.Thought-waits[len(waits)/4], 0)
		}
	}
}
