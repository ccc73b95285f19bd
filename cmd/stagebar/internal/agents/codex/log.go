package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// lineKinds are the kinds of line that Codex writes. Only the first six matter.
var lineKinds = strings.Fields(`session_meta turn_context event_msg response_item token_usage_record
	compacted world_state inter_agent_communication inter_agent_communication_metadata
	security_risk_score dynamic_tools_updated realtime_item`)

func recognizes(line gjson.Result) bool {
	return slices.Contains(lineKinds, line.Get("type").Str) && line.Get("payload").Exists()
}

func places(home string) []string {
	dir := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	return []string{filepath.Join(dir, "sessions"), filepath.Join(dir, "archived_sessions")}
}

// parser reads a rollout file, which is one thread. A
// reply has a line for each item, stamped at the item's end.
type parser struct {
	agentlog.Conversation
	thread, parent  string
	folder, version string
	created         int64
	isFork          bool
	model           string
	effort, role    string
	person          agentlog.Person // whether a tool can need a person's approval
	commands        commands

	// Later versions mark each turn and each reply's usage with a line of its own.
	marksTurns, recordsUsage bool
	total                    work.Usage // of the thread, at the last token_count

	hasItems bool // a line of the last reply has come, and not only its usage
	answered bool // something for the model came after the last reply
}

func newParser(log agentlog.Log) agentlog.Parser { return &parser{Conversation: log.NewConversation()} }

func (p *parser) Read(value agentlog.Value) bool {
	line := value.JSON()
	kind, payload, at := line.Get("type").Str, line.Get("payload"), agentlog.Time(line.Get("timestamp"))
	if at == 0 {
		return false
	}
	switch kind {
	case "session_meta":
		p.session(payload, at)
	case "turn_context":
		p.model = cmp.Or(agentlog.Name(payload.Get("model")), p.model)
		p.effort = cmp.Or(agentlog.Name(payload.Get("effort")), agentlog.Name(payload.Get("reasoning_effort")))
		p.person = personUnder(payload)
	case "compacted":
		p.compacted(at)
	case "inter_agent_communication", "inter_agent_communication_metadata":
		p.woken(payload)
	case "event_msg":
		p.event(payload, at)
	case "response_item":
		p.item(payload, at)
	case "token_usage_record":
		p.recordsUsage = true
		p.model = cmp.Or(agentlog.Name(payload.Get("model")), p.model)
		p.used(readUsage(payload.Get("usage")), at)
	}
	return slices.Contains(lineKinds, kind)
}

func (p *parser) session(meta gjson.Result, at int64) {
	id := agentlog.Name(meta.Get("id"))
	if p.created != 0 { // A fork copies its parent's first line too.
		p.isFork = p.isFork || id != p.thread
		return
	}
	p.thread, p.created = id, cmp.Or(agentlog.Time(meta.Get("timestamp")), at)
	p.folder, p.version = strings.Clone(meta.Get("cwd").Str), agentlog.Name(meta.Get("cli_version"))
	p.parent = cmp.Or(agentlog.Name(meta.Get("parent_thread_id")),
		agentlog.Name(meta.Get("source.subagent.thread_spawn.parent_thread_id")))
	p.role = cmp.Or(agentlog.Name(meta.Get("source.subagent.thread_spawn.agent_role")),
		agentlog.Name(meta.Get("source.subagent")), "default")
	p.isFork = p.parent != "" || meta.Get("forked_from_id").Str != ""
}

func (p *parser) event(event gjson.Result, at int64) {
	switch event.Get("type").Str {
	case "task_started", "turn_started":
		p.marksTurns = true
		p.prompt(at)
	case "user_message":
		if !p.marksTurns {
			p.prompt(at)
		}
	case "task_complete", "turn_complete":
		if p.Turn != nil {
			p.failed(event.Get("error"), at)
			p.Reach(at)
		}
		p.dropCopy()
		p.End()
	case "turn_aborted":
		p.dropCopy()
		p.Interrupt(p.model, at)
	case "token_count":
		p.tokenCount(event.Get("info"), at)
	default:
		p.toolEvent(event, at)
	}
}

// failed adds the call on which a turn has ended. Its retries have left no line, and are part of it.
func (p *parser) failed(failure gjson.Result, at int64) {
	if !failure.IsObject() {
		return
	}
	info, call := failure.Get("codex_error_info"), p.addReply(at)
	call.Fail(info.Get("*.http_status_code"))
	if strings.HasSuffix(info.Str, "_limit_exceeded") {
		call.ErrorType = agentlog.TooManyRequests
	}
}

func (p *parser) prompt(at int64) {
	p.dropCopy()
	turn := agentlog.Turn{Session: p.thread, Start: at, Folder: p.folder, Version: p.version}
	if p.parent != "" {
		turn.SubAgent = &agentlog.SubAgent{Parent: p.parent, ID: p.thread, Type: p.role}
	}
	p.Begin(turn)
}

// woken is for a turn that a sub-agent's message has started, which is more of the turn before it.
func (p *parser) woken(message gjson.Result) {
	if last := len(p.Turns) - 1; p.parent == "" && p.Turn != nil && p.LastReply() == nil && last > 0 &&
		message.Get("trigger_turn").Bool() {
		p.Resume(p.Turns[last-1], p.Turn.Start, work.SubAgentWork, true)
		p.answered = true
	}
}

// compacted marks the call that summarised the conversation, or adds it if it has left no other line.
func (p *parser) compacted(at int64) {
	if p.Turn == nil {
		return
	}
	last := p.LastReply()
	if last == nil || p.answered || len(last.Asked) > 0 || at-last.End > int64(time.Second) {
		last = p.addReply(at)
	}
	last.Purpose, p.answered = names.PurposeCompaction, true
	p.ExtendReply(at)
	p.Prepared(at)
}

func (p *parser) addReply(at int64) *agentlog.Reply {
	next := p.AddReply(p.model, at)
	next.Effort = p.effort
	return next
}

func (p *parser) Lose() { p.Ready = 0 }

func (p *parser) Finish() {
	p.dropCopy()
	p.Conversation.Finish()
}

// dropCopy forgets a turn that a fork or a sub-agent has copied from its parent.
// Such a turn has its old times or, in other versions, all the time of the copying.
func (p *parser) dropCopy() {
	t := p.Turn
	if t == nil || !p.isFork {
		return
	}
	hasOldTimes := t.Start < p.created
	isTooQuick := t.End-t.Start < agentlog.QuickestCall*int64(len(t.Replies))
	if hasOldTimes || isTooQuick {
		p.Drop()
	}
}

func (p *parser) item(item gjson.Result, at int64) {
	kind, callID := item.Get("type").Str, item.Get("call_id").Str
	switch {
	case strings.HasSuffix(kind, "_output"):
		p.toolResult(callID, item.Get("output"), at)
		p.answered = true
	case kind == "message" && item.Get("role").Str == "user" && !p.marksTurns && p.IsAnswered():
		p.prompt(at)
	case kind == "agent_message", kind == "message" && item.Get("role").Str != "assistant":
		// What a person says in mid-turn stops the call under way, and so does the note of an abort.
		if p.Turn != nil && p.Ready != 0 && at-p.Ready > leastCanceled && stopsCall(item, p.LastReply() != nil) {
			p.Cancel(p.model, at)
		}
		p.Prepared(at)
		p.answered = true
	case kind == "message", kind == "reasoning", strings.HasSuffix(kind, "_call"):
		p.output(at, kind == "reasoning")
		// A call with no id, such as a search of the web, is run by the server.
		if callID != "" {
			p.ask(item, at)
		}
	}
}

// leastCanceled is more than the agent takes to put a request together.
const leastCanceled = int64(time.Second)

func stopsCall(message gjson.Result, isMidTurn bool) bool {
	return strings.HasPrefix(message.Get("content.0.text").Str, "<turn_aborted>") ||
		isMidTurn && message.Get("role").Str == "user"
}

// output reads an item of a reply.
func (p *parser) output(at int64, isThought bool) {
	if p.Turn == nil { // Nothing marked the turn's start but the prompt itself.
		p.prompt(min(cmp.Or(p.Ready, at), at))
	}
	last := p.LastReply()
	var before int64 // when the item before this one ended
	if last == nil || p.answered || p.hasItems && last.InputTokens.Known() {
		last = p.addReply(at)
		before = last.Start
	} else {
		before = last.End
	}
	if isThought {
		last.Thought += max(at-before, 0)
	}
	p.hasItems, p.answered, last.GoesOn = true, false, p.marksTurns
	p.ExtendReply(at)
}

// tokenCount reads the event that all versions write. It is repeated whenever the
// rate limits change, and can come after the reply's tools have run.
func (p *parser) tokenCount(info gjson.Result, at int64) {
	total, last := readUsage(info.Get("total_token_usage")), readUsage(info.Get("last_token_usage"))
	if p.recordsUsage || total.InputTokens.Known() && total == p.total {
		return
	}
	if !last.InputTokens.Known() {
		last = total.Combine(p.total, growth)
	}
	if total.InputTokens.Known() {
		p.total = total
	}
	p.used(last, at)
}

// used gives a reply its tokens. They may come before its items, or without any.
func (p *parser) used(tokens work.Usage, at int64) {
	if p.Turn == nil || tokens.InputTokens.N() == 0 {
		return
	}
	last := p.LastReply()
	if last == nil || last.InputTokens.Known() {
		last = p.addReply(at)
		p.hasItems, p.answered = false, false
	}
	last.Usage = tokens
}

func readUsage(counts gjson.Result) work.Usage {
	return work.Usage{
		InputTokens:      agentlog.Count(counts.Get("input_tokens")),
		OutputTokens:     agentlog.Count(counts.Get("output_tokens")),
		CachedTokens:     agentlog.Count(counts.Get("cached_input_tokens")),
		CacheWriteTokens: agentlog.Count(counts.Get("cache_write_input_tokens")),
		ReasoningTokens:  agentlog.Count(counts.Get("reasoning_output_tokens")),
	}
}

// growth returns how much a running total has grown.
func growth(now, before maybe.Int) maybe.Int {
	if !now.Known() {
		return now
	}
	return maybe.Of(now.N() - before.N())
}
