package opencode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// step is one model call in a message, with the tools that it asked for. Older versions have several in one.
type step struct {
	start, firstToken, end, thought int64
	hasBegun                        bool
	snapshot                        string // the git tree that was written before its request
	tools                           []gjson.Result
}

func (s *session) answer(info gjson.Result, parts []gjson.Result, at int64) {
	completed, failure := agentlog.Millis(info.Get("time.completed")), info.Get("error")
	if isPersonsCommand(parts) {
		if s.LastReply() == nil {
			s.Drop()
		}
		return
	}
	if s.Turn == nil {
		s.begin(at)
	}
	s.busyUntil = completed
	next, r := step{start: at}, (*agentlog.Reply)(nil)
	for _, part := range parts {
		switch part.Get("type").Str {
		case "step-finish":
			r = s.addStep(next, info, part, completed)
			next = step{start: s.Turn.End}
		case "retry":
			if failed := agentlog.Millis(part.Get("time.created")); failed != 0 {
				s.AddCall(agentlog.Name(info.Get("modelID")), next.start, failed).Fail(part.Get("error.data.statusCode"))
				next = step{start: failed}
			}
		default:
			next.read(part)
		}
	}
	if r == nil || next.hasBegun {
		if len(next.tools) == 0 {
			next.end = max(next.end, completed)
		}
		var counts gjson.Result
		if r == nil {
			counts = info
		}
		r = s.addStep(next, info, counts, completed)
		r.GoesOn = completed == 0
	}
	s.Reach(completed)
	switch {
	case failure.Get("name").Str == "MessageAbortedError":
		r.Interrupted = len(r.Asked) == 0
		s.End()
	case failure.Exists():
		r.Fail(failure.Get("data.statusCode"))
		s.End()
	case r.Purpose == names.PurposeCompaction && !s.isCompacting && completed != 0:
		s.End()
	}
}

// isPersonsCommand reports whether a message only holds a command that was typed after "!". No model was asked.
func isPersonsCommand(parts []gjson.Result) bool {
	return len(parts) == 1 && command.IsShellTool(parts[0].Get("tool").Str)
}

func (t *step) read(part gjson.Result) {
	var began, ended int64
	switch kind := part.Get("type").Str; kind {
	case "step-start":
		t.hasBegun, t.snapshot = true, part.Get("snapshot").Str
	case "text", "reasoning":
		began, ended = agentlog.Millis(part.Get("time.start")), agentlog.Millis(part.Get("time.end"))
		if kind == "reasoning" && began != 0 && ended > began {
			t.thought += ended - cmp.Or(t.end, t.start)
		}
		if t.end == 0 {
			t.firstToken = began
		}
	case "tool": // It starts as soon as the model has written its arguments.
		if ended = agentlog.Millis(part.Get("state.time.start")); ended != 0 {
			t.tools = append(t.tools, part)
		}
	}
	t.end = max(t.end, began, ended)
}

// addStep takes the tokens and the cost from counts.
func (s *session) addStep(t step, info, counts gjson.Result, completed int64) *agentlog.Reply {
	start, end := t.start, max(cmp.Or(t.end, completed), t.start)
	if taken := s.snapshots.takenAt(t.snapshot); taken > start && taken < cmp.Or(t.firstToken, t.end) {
		start = taken
	}
	r := s.AddCall(agentlog.Name(info.Get("modelID")), start, end)
	r.Usage, r.Cost = readUsage(counts.Get("tokens")), agentlog.Dollars(counts.Get("cost"))
	// A fork gives its copies new ids, and keeps their times.
	r.Key = fmt.Sprint("opencode ", r.Model, t.start, end, r.InputTokens, r.OutputTokens)
	r.Effort, r.Thought = agentlog.Name(info.Get("variant")), max(t.thought-(start-t.start), 0)
	if t.firstToken > t.start && t.snapshot == "" { // The time of a snapshot is not the server's.
		r.FirstToken = time.Duration(t.firstToken - t.start)
	}
	if info.Get("summary").Type == gjson.True {
		r.Purpose = names.PurposeCompaction
	}
	for _, part := range t.tools {
		s.tool(part)
	}
	return r
}

func readUsage(tokens gjson.Result) work.Usage {
	return agentlog.WithReasoning(agentlog.WithCache(work.Usage{
		InputTokens:      agentlog.Count(tokens.Get("input")),
		OutputTokens:     agentlog.Count(tokens.Get("output")),
		CachedTokens:     agentlog.Count(tokens.Get("cache.read")),
		CacheWriteTokens: agentlog.Count(tokens.Get("cache.write")),
		ReasoningTokens:  agentlog.Count(tokens.Get("reasoning")),
	}), tokens.Get("total"))
}

const (
	// usualTimeout is that of a command whose call gives none.
	usualTimeout = 2 * time.Minute
	// timeoutSlack is the time that a command may take to start, and to be stopped.
	timeoutSlack = 5 * time.Second
)

// tool reads a tool call, whose time includes the wait for an approval.
func (s *session) tool(part gjson.Result) {
	id, state := part.Get("callID").Str, part.Get("state")
	input := state.Get("input")
	call := s.AskWith(id, part.Get("tool"), input, agentlog.Millis(state.Get("time.start")))
	if call == nil {
		return
	}
	call.Alongside = true
	call.Failed = state.Get("status").Str == "error" && state.Get("error").Str != "Tool execution aborted"
	switch {
	case command.IsShellTool(call.Name):
		call.Limit = cmp.Or(agentlog.Length(input.Get("timeout"), time.Millisecond), usualTimeout) + timeoutSlack
	case call.Name == "task":
		call.AgentID = agentlog.Name(state.Get("metadata.sessionId"))
		call.AgentType = agentlog.Name(input.Get("subagent_type"))
	case dialect.ToolStage(call.Name) == work.Apply:
		call.Limit = longestEdit
	}
	if strings.Contains(state.Get("error").Str, "rejected permission") {
		call.Person = agentlog.Declined
	}
	if end := agentlog.Millis(state.Get("time.end")); end != 0 {
		s.Answer(id, end)
	}
}

// longestEdit allows for the formatter and the language server, which an edit waits for.
const longestEdit = time.Minute
