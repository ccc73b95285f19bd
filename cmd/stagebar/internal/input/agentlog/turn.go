package agentlog

import (
	"cmp"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// turn is the work for one prompt, of the main agent or of a sub-agent. Times
// are in Unix nanoseconds.
type turn struct {
	service    string
	session    string // under which its sub-agents look for it
	key        string // the same in every copy of the log, so that a copy counts once
	start, end int64
	replies    []reply
	tools      []tool

	isSubAgent bool
	parent     string // the session that started the sub-agent
	agentID    string // as the result of the tool that started it names it
}

// reply is one model call.
type reply struct {
	start, end int64
	model      string
	errorType  string
	attempt    int // from 1; 0 if no attempt failed before it
	asked      []string
	work.Usage
}

// tool is one tool call.
type tool struct {
	start, end int64 // end is 0 until its result comes
	approved   int64 // until when it waited for a person, if it did
	name       string
	agentID    string // of the sub-agent that it started, if it says
	failed     bool
}

// conversation is what the two agents' logs have in common: a prompt opens a
// turn, in which replies and the results of tools alternate.
type conversation struct {
	reader  *Reader
	turn    *turn
	pending map[string]int // the tools that have no result yet, by call id
	// ready is when the agent last had all that it needed to send a request. For
	// want of a better time, the next model call starts then.
	ready int64
}

// begin ends the turn under way, and opens the next.
func (c *conversation) begin(next turn) {
	c.finish()
	next.end = next.start
	c.turn, c.ready, c.pending = &next, next.start, map[string]int{}
}

func (c *conversation) finish() {
	if c.turn != nil && len(c.turn.replies) > 0 {
		c.reader.add(c.turn)
	}
	c.turn = nil
}

// reach notes that the turn went on until then.
func (c *conversation) reach(at int64) { c.turn.end = max(c.turn.end, at) }

// lastReply returns nil before the turn's first.
func (c *conversation) lastReply() *reply {
	if c.turn == nil || len(c.turn.replies) == 0 {
		return nil
	}
	return &c.turn.replies[len(c.turn.replies)-1]
}

// isAnswered reports whether the last reply was a final answer.
func (c *conversation) isAnswered() bool {
	last := c.lastReply()
	return last != nil && len(last.asked) == 0
}

// addReply adds a model call, of which something is seen at a time.
func (c *conversation) addReply(model string, at int64) *reply {
	next := reply{start: c.ready, end: at, model: model}
	if last := c.lastReply(); last != nil {
		next.start = max(next.start, last.end)
	}
	next.start = min(next.start, at)
	c.turn.replies = append(c.turn.replies, next)
	c.reach(at)
	return c.lastReply()
}

// extendReply notes that the last reply went on until then.
func (c *conversation) extendReply(at int64) {
	last := c.lastReply()
	last.end = max(last.end, at)
	c.reach(at)
}

// ask notes that the last reply asked for a tool.
func (c *conversation) ask(callID, toolName string, at int64) {
	if _, isRepeated := c.pending[callID]; isRepeated {
		return
	}
	toolName = cmp.Or(toolName, work.Tool.String())
	last := c.lastReply()
	last.asked = append(last.asked, toolName)
	c.pending[strings.Clone(callID)] = len(c.turn.tools)
	c.turn.tools = append(c.turn.tools, tool{start: at, name: toolName})
}

// answer ends a tool call and returns it, or nil if no such call is pending.
func (c *conversation) answer(callID string, at int64) *tool {
	index, ok := c.pending[callID]
	if !ok || c.turn == nil {
		return nil
	}
	delete(c.pending, callID)
	t := &c.turn.tools[index]
	t.end, c.ready = max(at, t.start), max(c.ready, at)
	c.reach(at)
	return t
}

// interrupt ends the turn, which a person has stopped. If it was waiting for the
// model, that call has left no other trace.
func (c *conversation) interrupt(model string, at int64) {
	if c.turn == nil {
		return
	}
	last := c.lastReply()
	awaitsModel := len(c.pending) == 0 && (last == nil || len(last.asked) > 0 || last.errorType != "")
	if awaitsModel && at-c.ready > quickestCall {
		c.addReply(model, at).errorType = names.ErrorCanceled
	}
	c.reach(at)
	c.finish()
}

// quickestCall is less than any model takes to answer, and more than lies between
// two lines that are written together.
const quickestCall = int64(50 * time.Millisecond)
