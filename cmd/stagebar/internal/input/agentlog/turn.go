package agentlog

import (
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Turn is the work for one prompt, of the main agent or of a sub-agent. Times
// are in Unix nanoseconds.
type Turn struct {
	format     *Format
	Session    string // under which its sub-agents look for it
	Start, End int64
	// Folder is the working folder, of which only the project's name is kept. Version is the agent's.
	Folder, Version string
	// Cost may be nil. It returns the agent's own figure for a reply of the turn or of its sub-agents.
	Cost     func(*Reply) maybe.Int
	Replies  []*Reply
	Tools    []*Tool
	parts    []part
	readings []reading
	// SubAgent is nil for a turn of the main agent.
	SubAgent *SubAgent
	// IsCopy says that the log has it from another session's, whose own lines are the better ones.
	IsCopy bool

	conversation    string // the session whose history it goes on with
	key             string // the same in every copy of the log
	project         string
	number, skipped int // its place in its session; the lines of its log that were not understood
	said            saying
	isOver          bool    // a line has said so
	subAgents       []*Turn // those that it started
	host            *Tool   // of a sub-agent, the call that started it
}

// SubAgent says whose work a turn is, where that is not the main agent's.
type SubAgent struct {
	Parent string // the session that started it
	ID     string // as the result of the tool that started it names it
	CallID string // of that tool, if the log says
	Type   string
}

// Reply is one model call.
type Reply struct {
	Start, End int64
	// Key is the same in every copy of the reply. It is empty if the log has nothing to tell one by.
	Key string
	// Alias is the Key that it has where another log tells only of its tokens.
	Alias       string
	Model       string
	ErrorType   string
	Attempt     int // from 1; 0 if no attempt failed before it
	Interrupted bool
	GoesOn      bool      // its last line so far says that more is to come
	Cost        maybe.Int // by the agent's own figure
	Purpose     string    // one of those in package names, if any
	Asked       []string
	work.Usage

	Effort, MissReason string
	CacheLife          time.Duration
	FirstToken         time.Duration // from its start; 0 if the log does not say
	// Thought is how long its thinking took, with the wait before it where it came first.
	Thought int64
	Prompt  *Prompt // nil unless the log has the request

	firstLine int64             // when the first of its content was complete
	silence   interval.Interval // the longest between two of its lines
}

// Prompt is what a request was made of.
type Prompt struct {
	Head          *PromptParts // the tools and the system prompt, which many requests share
	Messages      PromptParts
	Bytes, Reused int64
	Continues     *Reply
	// Break is the first thing that changed. Tool and Change say more, as on a span.
	Break, Tool, Change string
}

// PromptParts are the sizes of some parts of a request.
type PromptParts struct {
	Names []string // PART or PART/TOOL
	Bytes []int64
}

// Tool is one tool call.
type Tool struct {
	ID, Name string
	command.Command
	Asked, End int64         // End is 0 until its result comes
	Took       time.Duration // by the agent's own clock, for [Conversation.SplitBatches]; 0 if it does not say
	Failed     bool
	AgentID    string // of the sub-agent that it started, if it says
	AgentType  string
	Evidence

	reply *Reply
	settled
}

// part is time in a turn that an owner such as "(hooks)" has.
type part struct {
	interval.Interval
	owner, command string
}

// reading is what the agent's own clock said of the work up to a moment.
type reading struct {
	at, worked int64
	resumed    int64 // when background work last woke the agent, from which some versions count
}
