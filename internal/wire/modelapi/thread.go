package modelapi

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/command"
)

// On Anthropic's own host, Claude Code lets the server hold the conversation. Its first request
// has "thread": {"type": "create"}, and each later one only the new messages, with
// "thread": {"type": "continue", "previous_message_id": ID}. So the model's replies are never
// sent back, and their size and their tools' arguments must be taken as they stream by.

// maxArguments is the most that is kept of a tool's arguments. Longer ones are a file's content.
const maxArguments = 64 << 10

// threadState is the call of a tool that is streaming.
type threadState struct {
	inTool    bool
	arguments []byte // their JSON, still escaped as a string's content
}

// threadDelta counts a piece of a block. Most such events are not parsed, so it goes by
// the layout of Anthropic's own, in which that piece is the last string.
func threadDelta(r *Reader, event []byte) {
	end := bytes.LastIndexByte(event, '"')
	start := bytes.LastIndexByte(event[:max(end, 0)], '"')
	for start > 0 && event[start-1] == '\\' {
		start = bytes.LastIndexByte(event[:start], '"')
	}
	if start < 0 {
		return
	}
	r.facts.OutputBytes += end - start - 1
	if s := &r.thread; s.inTool && len(s.arguments) <= maxArguments {
		s.arguments = append(s.arguments, event[start+1:end]...)
	}
}

// threadBlock takes the start of a block, or a whole one, after its tool has been noted.
func threadBlock(r *Reader, block gjson.Result, asks bool) {
	r.facts.OutputBytes += len(block.Raw)
	r.thread.inTool, r.thread.arguments = asks, r.thread.arguments[:0]
	if asks {
		r.facts.Tools[len(r.facts.Tools)-1].read(block.Get("input"))
	}
}

func threadBlockEnds(r *Reader) {
	s := &r.thread
	if s.inTool && len(s.arguments) > 0 && len(s.arguments) <= maxArguments {
		text := gjson.Parse(`"` + string(s.arguments) + `"`).Str
		r.facts.OutputBytes -= len(s.arguments) - len(text)
		r.facts.Tools[len(r.facts.Tools)-1].read(gjson.Parse(text))
	}
	s.inTool = false
}

// read takes what a tool's arguments say.
func (t *Tool) read(arguments gjson.Result) {
	if arguments.Exists() {
		t.Work, t.Tasks = command.OfTool(t.Name, arguments), tasksOf(arguments)
	}
}
