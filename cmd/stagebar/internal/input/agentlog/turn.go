package agentlog

import (
	"cmp"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Turn is the work for one prompt, of the main agent or of a sub-agent. Times
// are in Unix nanoseconds.
type Turn struct {
	format     *Format
	Session    string // under which its sub-agents look for it
	Key        string // the same in every copy of the log, so that a copy counts once
	Start, End int64
	Replies    []Reply
	tools      []Tool

	IsSubAgent bool
	Parent     string // the session that started the sub-agent
	AgentID    string // as the result of the tool that started it names it
}

// Reply is one model call.
type Reply struct {
	Start, End int64
	Model      string
	ErrorType  string
	Attempt    int // from 1; 0 if no attempt failed before it
	Asked      []string
	work.Usage
}

// Tool is one tool call.
type Tool struct {
	Start, End int64 // End is 0 until its result comes
	Approved   int64 // until when it waited for a person, if it did
	Name       string
	AgentID    string // of the sub-agent that it started, if it says
	Failed     bool
}

// Conversation is what all agents' logs have in common: a prompt opens a turn, in which
// replies and the results of tools alternate. A [Parser] tells it what each line says.
type Conversation struct {
	log Log
	// Turn is the one under way, or nil.
	Turn    *Turn
	pending map[string]int // the tools that have no result yet, by call id
	// Ready is when the agent last had all that it needed to send a request. For
	// want of a better time, the next model call starts then.
	Ready int64
}

// Begin ends the turn under way, and opens the next.
func (c *Conversation) Begin(next Turn) {
	c.Finish()
	next.format, next.End = c.log.format, next.Start
	c.Turn, c.Ready, c.pending = &next, next.Start, map[string]int{}
}

// Finish ends the turn under way. One without a model call is dropped.
func (c *Conversation) Finish() {
	if c.Turn != nil && len(c.Turn.Replies) > 0 {
		c.log.reader.add(c.Turn)
	}
	c.Turn = nil
}

// Reach notes that the turn went on until then.
func (c *Conversation) Reach(at int64) { c.Turn.End = max(c.Turn.End, at) }

// LastReply returns nil before the turn's first.
func (c *Conversation) LastReply() *Reply {
	if c.Turn == nil || len(c.Turn.Replies) == 0 {
		return nil
	}
	return &c.Turn.Replies[len(c.Turn.Replies)-1]
}

// IsAnswered reports whether the last reply was a final answer.
func (c *Conversation) IsAnswered() bool {
	last := c.LastReply()
	return last != nil && len(last.Asked) == 0
}

// AddReply adds a model call, of which something is seen at a time.
func (c *Conversation) AddReply(model string, at int64) *Reply {
	next := Reply{Start: c.Ready, End: at, Model: model}
	if last := c.LastReply(); last != nil {
		next.Start = max(next.Start, last.End)
	}
	next.Start = min(next.Start, at)
	c.Turn.Replies = append(c.Turn.Replies, next)
	c.Reach(at)
	return c.LastReply()
}

// ExtendReply notes that the last reply went on until then.
func (c *Conversation) ExtendReply(at int64) {
	last := c.LastReply()
	last.End = max(last.End, at)
	c.Reach(at)
}

// Ask notes that the last reply asked for a tool.
func (c *Conversation) Ask(callID, toolName string, at int64) {
	if _, isRepeated := c.pending[callID]; isRepeated {
		return
	}
	toolName = cmp.Or(toolName, work.Tool.String())
	last := c.LastReply()
	last.Asked = append(last.Asked, toolName)
	c.pending[strings.Clone(callID)] = len(c.Turn.tools)
	c.Turn.tools = append(c.Turn.tools, Tool{Start: at, Name: toolName})
}

// Answer ends a tool call and returns it, or nil if no such call is pending.
func (c *Conversation) Answer(callID string, at int64) *Tool {
	index, ok := c.pending[callID]
	if !ok || c.Turn == nil {
		return nil
	}
	delete(c.pending, callID)
	t := &c.Turn.tools[index]
	t.End, c.Ready = max(at, t.Start), max(c.Ready, at)
	c.Reach(at)
	return t
}

// MayIncludeApproval notes, for the report, that the log does not show how much of a tool's
// time was a wait for a person's approval. A tool that asks a question is all wait anyway.
func (c *Conversation) MayIncludeApproval(t *Tool) {
	if c.log.format.Tools.Stage(t.Name) != work.Wait {
		c.log.reader.unsureTools++
	}
}

// Interrupt ends the turn, which a person has stopped. If it was waiting for the
// model, that call has left no other trace.
func (c *Conversation) Interrupt(model string, at int64) {
	if c.Turn == nil {
		return
	}
	last := c.LastReply()
	awaitsModel := len(c.pending) == 0 && (last == nil || len(last.Asked) > 0 || last.ErrorType != "")
	if awaitsModel && at-c.Ready > QuickestCall {
		c.AddReply(model, at).ErrorType = names.ErrorCanceled
	}
	c.Reach(at)
	c.Finish()
}

// QuickestCall is less than any model takes to answer, and more than lies between
// two lines that are written together.
const QuickestCall = int64(50 * time.Millisecond)
