package claude

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/names"
)

// thread follows the main agent, whose id is empty, or one sub-agent.
type thread struct {
	agentlog.Conversation
	*parser
	id     string
	callID string // of the tool that started a sub-agent whose lines come as that tool's progress

	model     string
	messageID string // of the last reply
	usage     []byte // its JSON
	failures  int    // since the last reply
	// Recent versions log when each request was sent and each tool began, by their ids.
	sent     map[string]request
	began    map[string]int64
	lastSent int64
	early    map[string]earlyResult // the results whose lines came before their calls'
	// tasks are what runs in the background, by its own id and its call's.
	tasks     map[string]task
	lastTask  task
	hasExited bool
	stopHooks int64 // when those at the end of the turn began
}

// task is work that a turn left running.
type task struct {
	turn *agentlog.Turn
	what string
}

func newThread(p *parser, id string) *thread {
	return &thread{
		Conversation: p.log.NewConversation(), parser: p, id: id,
		sent: map[string]request{}, began: map[string]int64{}, early: map[string]earlyResult{}, tasks: map[string]task{},
	}
}

// Finish is the conversation's, and not the parser's.
func (a *thread) Finish() { a.Conversation.Finish() }

// begin opens a turn at a time.
func (a *thread) begin(l *line, at int64) {
	if a.folder == "" {
		a.folder = l.Get("cwd").Str
	}
	turn := agentlog.Turn{
		Session: agentlog.Name(l.session.JSON()), Start: at, IsCopy: l.isCopy, Folder: a.folder,
		Version: agentlog.Name(l.Get("version")),
	}
	if a.id != "" {
		turn.SubAgent = &agentlog.SubAgent{Parent: turn.Session, ID: a.id, CallID: a.callID}
		if a.id == "sidechain" {
			turn.SubAgent.ID = ""
		}
	}
	a.Begin(turn)
	a.messageID, a.failures, a.stopHooks = "", 0, 0
}

// longestFeedback is how long after a final answer, or its hooks, the agent may still be sent
// back to work. What comes later, such as a timer's message, is a new turn.
const longestFeedback = int64(time.Minute)

func (a *thread) user(l *line) {
	content := l.message.Get("content")
	text := content.Text()
	hasResults := false
	for block := range content.Elements {
		if block.Get("type").Is("tool_result") {
			a.toolResult(l, block)
			hasResults = true
		} else if text == "" {
			text = block.Get("text").Text()
		}
	}
	switch {
	case hasResults:
	case strings.HasPrefix(text, "[Request interrupted by user"):
		a.Interrupt(a.model, l.at)
	case a.id == "" && isNotification(l, text):
		a.notified(l, text)
	case a.isBeforeCompaction(l):
	case l.isAutomatic && a.Turn != nil && (!a.IsAnswered() || l.at-a.Turn.End < longestFeedback):
		a.Prepared(l.at)
	default:
		a.prompt(l, text)
	}
}

// prompt opens a turn. A command that the agent runs by itself, such as /model, leaves lines that look
// like prompts, and its turn is dropped unless a reply follows.
func (a *thread) prompt(l *line, text string) {
	isOutput := strings.HasPrefix(text, "<local-command-stdout>") || strings.HasPrefix(text, "<bash-stdout>")
	a.hasExited = strings.Contains(text, "<command-name>/exit<") || a.hasExited && isOutput
	a.begin(l, l.at)
	if a.hasExited {
		a.Say(agentlog.Exited, l.at)
	} else if isOutput {
		a.Say(agentlog.WaitingForYou, l.at)
	}
}

func isNotification(l *line, text string) bool {
	return strings.HasPrefix(text, "<task-notification>") || l.Get("origin.kind").Str == "task-notification"
}

var notificationField = regexp.MustCompile(`<(task-id|tool-use-id|status)>([\w-]+)<`)

// notified goes on with the turn whose background work has ended.
func (a *thread) notified(l *line, text string) {
	ended, wasAwaited := a.lastTask, true
	for _, field := range notificationField.FindAllStringSubmatch(text, -1) {
		if known, found := a.tasks[field[2]]; found {
			ended = known
		}
		wasAwaited = wasAwaited && (field[1] != "status" || field[2] == "completed" || field[2] == "failed")
	}
	switch {
	case ended.turn == nil:
		a.begin(l, l.at)
	case ended.turn == a.Turn && !a.IsAnswered():
		a.Prepared(l.at)
	default:
		a.Resume(ended.turn, l.at, ended.what, wasAwaited)
		a.messageID, a.stopHooks = "", 0
	}
}

func (a *thread) system(l *line) {
	subtype := l.Get("subtype").Str
	switch {
	case subtype == "compact_boundary":
		a.compacted(l)
	case a.Turn == nil:
	case subtype == "api_error":
		a.fail(l.Get("error.status"), l.at)
		a.Ready = l.at + int64(agentlog.Length(l.Get("retryInMs"), time.Millisecond))
	case subtype == "stop_hook_summary":
		a.stopped(l)
	case subtype == "turn_duration":
		a.ReadClock(l.at, agentlog.Length(l.Get("durationMs"), time.Millisecond))
	}
}

// compacted adds the call that summarised the conversation, which has no line of its own.
func (a *thread) compacted(l *line) {
	about := l.Get("compactMetadata")
	length := int64(agentlog.Length(about.Get("durationMs"), time.Millisecond))
	isOwnTurn := a.Turn == nil || a.IsAnswered() || about.Get("trigger").Str == "manual" && a.LastReply() != nil
	if isOwnTurn {
		a.begin(l, l.at-length)
	}
	if length > 0 {
		a.Ready = max(l.at-length, a.Turn.Start)
	}
	call := a.AddReply(a.model, l.at)
	call.Purpose, call.InputTokens = names.PurposeCompaction, agentlog.Count(about.Get("preTokens"))
	call.Key = "compaction" + l.Get("timestamp").Str + call.InputTokens.String()
	a.Ready, a.messageID = l.at, ""
}

// isBeforeCompaction reports whether a line belongs to the prompt that led to a compaction, and
// was only written after it. Where nothing else says when that began, this does.
func (a *thread) isBeforeCompaction(l *line) bool {
	last := a.LastReply()
	if last == nil || last.Purpose != names.PurposeCompaction || l.isAutomatic || l.at >= last.End-agentlog.QuickestCall {
		return false
	}
	isAfterLastTurn := len(a.Turns) < 2 || l.at >= a.Turns[len(a.Turns)-2].End
	if last.Start == last.End && len(a.Turn.Replies) == 1 && isAfterLastTurn {
		last.Start, a.Turn.Start = l.at, l.at
	}
	return true
}

// attachment reads what the agent adds to a request, just before it sends it.
func (a *thread) attachment(l *line) {
	attachment := l.Value.Get("attachment")
	switch kind := attachment.Get("type").Text(); {
	case kind == "model_call":
		a.sideCall(l, attachment)
		return
	case strings.HasPrefix(kind, "hook_") && a.Turn != nil:
		a.hookEnded(l, attachment.JSON())
	}
	a.Prepared(l.at)
}

// progress reads what a tool or a hook says while it runs.
func (a *thread) progress(l *line) {
	data := l.Value.Get("data")
	kind, callID := data.Get("type").Text(), l.Value.Get("parentToolUseID").Text()
	call := a.Pending(callID)
	switch {
	case kind == "agent_progress":
		a.subAgentProgress(l, data, callID)
	case kind == "hook_progress":
		a.hookBegan(l, data.JSON(), call)
	case call == nil:
	case kind == "bash_progress":
		a.showsProgress = true
		elapsed := agentlog.Length(data.Get("elapsedTimeSeconds").JSON(), time.Second)
		call.Began = cmp.Or(call.Began, l.at-int64(elapsed))
	case kind == "mcp_progress" && data.Get("status").Is("started"):
		call.Began = l.at
	}
}

// subAgentProgress reads a line of a sub-agent, which some versions keep nowhere else.
func (a *thread) subAgentProgress(l *line, data agentlog.Value, callID string) {
	inner := &line{}
	inner.parse(data.Get("message"))
	inner.session, inner.isCopy, inner.at = l.session, l.isCopy, cmp.Or(inner.at, l.at)
	sub := a.thread("in " + callID)
	if sub.callID == "" {
		sub.callID, sub.id = callID, cmp.Or(agentlog.Name(data.Get("agentId").JSON()),
			agentlog.Name(l.Get("parentToolUseID")))
	}
	switch {
	case sub.id == "", a.isRepeated(inner.uuid):
	case inner.kind == "user":
		sub.user(inner)
	case inner.kind == "assistant":
		sub.assistant(inner)
	}
}
