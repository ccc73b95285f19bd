package agentlog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// codexKinds are the kinds of line that Codex writes. Only the first five matter.
var codexKinds = strings.Fields(`session_meta turn_context event_msg response_item token_usage_record
	compacted world_state inter_agent_communication inter_agent_communication_metadata`)

func isCodexLine(line gjson.Result) bool {
	return slices.Contains(codexKinds, line.Get("type").Str) && line.Get("payload").Exists()
}

// codexParser reads a rollout file under .codex/sessions, which is one thread. A
// reply has a line for each item, stamped at the item's end.
type codexParser struct {
	conversation
	thread, parent string
	created        int64
	isFork         bool
	model          string
	mayAsk         bool // a tool can need a person's approval

	// Later versions mark each turn and each reply's usage with a line of its own.
	marksTurns, recordsUsage bool
	total                    work.Usage // of the thread, at the last token_count

	hasItems bool // the last reply has
	answered bool // something for the model came after the last reply
}

func newCodexParser(r *Reader) parser { return &codexParser{conversation: conversation{reader: r}} }

func (p *codexParser) read(line gjson.Result) bool {
	kind, payload, at := line.Get("type").Str, line.Get("payload"), stamp(line)
	if at == 0 {
		return false
	}
	switch kind {
	case "session_meta":
		p.session(payload, at)
	case "turn_context":
		p.model = cmp.Or(name(payload.Get("model")), p.model)
		p.mayAsk = payload.Get("approval_policy").Str != "never" &&
			payload.Get("sandbox_policy.type").Str != "danger-full-access"
	case "event_msg":
		p.event(payload, at)
	case "response_item":
		p.item(payload, at)
	case "token_usage_record":
		p.recordsUsage = true
		p.model = cmp.Or(name(payload.Get("model")), p.model)
		p.used(codexUsage(payload.Get("usage")), at)
	}
	return slices.Contains(codexKinds, kind)
}

func (p *codexParser) session(meta gjson.Result, at int64) {
	id := name(meta.Get("id"))
	if p.created != 0 { // A fork copies its parent's first line too.
		p.isFork = p.isFork || id != p.thread
		return
	}
	p.thread, p.created = id, cmp.Or(stamp(meta), at)
	p.parent = cmp.Or(name(meta.Get("parent_thread_id")), name(meta.Get("source.subagent.thread_spawn.parent_thread_id")))
	p.isFork = p.parent != "" || meta.Get("forked_from_id").Str != ""
}

func (p *codexParser) event(event gjson.Result, at int64) {
	switch event.Get("type").Str {
	case "task_started", "turn_started":
		p.marksTurns = true
		p.prompt(at)
	case "user_message":
		if !p.marksTurns {
			p.prompt(at)
		}
	case "task_complete", "turn_complete":
		if p.turn != nil {
			p.reach(at)
		}
		p.finish()
	case "turn_aborted":
		p.dropCopy()
		p.interrupt(p.model, at)
	case "token_count":
		p.tokenCount(event.Get("info"), at)
	}
}

func (p *codexParser) prompt(at int64) {
	p.finish()
	p.begin(turn{
		service: "codex", session: p.thread, key: p.thread + strconv.FormatInt(at, 10), start: at,
		isSubAgent: p.parent != "", parent: p.parent,
	})
}

func (p *codexParser) finish() {
	p.dropCopy()
	p.conversation.finish()
}

// dropCopy forgets a turn that a fork or a sub-agent has copied from its parent.
// Such a turn has its old times or, in other versions, all the time of the copying.
func (p *codexParser) dropCopy() {
	if t := p.turn; t != nil && p.isFork && (t.start < p.created || t.end-t.start < quickestCall*int64(len(t.replies))) {
		p.turn = nil
	}
}

func (p *codexParser) item(item gjson.Result, at int64) {
	kind, callID := item.Get("type").Str, item.Get("call_id").Str
	switch {
	case strings.HasSuffix(kind, "_output"):
		t := p.answer(callID, at)
		if t != nil && p.mayAsk && dialect.ToolStage(t.name) != work.Wait {
			p.reader.unsureTools++
		}
		p.answered = true
	case kind == "message" && item.Get("role").Str == "user" && !p.marksTurns && p.isAnswered():
		p.prompt(at)
	case kind == "agent_message", kind == "message" && item.Get("role").Str != "assistant":
		p.ready, p.answered = max(p.ready, at), true
	case kind == "message", kind == "reasoning", strings.HasSuffix(kind, "_call"):
		p.output(at)
		// A call with no id, such as a search of the web, is run by the server.
		if callID != "" {
			p.ask(callID, cmp.Or(name(item.Get("name")), name(item.Get("type"))), at)
		}
	}
}

// output reads an item of a reply.
func (p *codexParser) output(at int64) {
	if p.turn == nil { // Nothing marked the turn's start but the prompt itself.
		p.prompt(min(cmp.Or(p.ready, at), at))
	}
	if last := p.lastReply(); last == nil || p.answered || p.hasItems && last.InputTokens.Known() {
		p.addReply(p.model, at)
	}
	p.hasItems, p.answered = true, false
	p.extendReply(at)
}

// tokenCount reads the event that all versions write. It is repeated whenever the
// rate limits change, and can come after the reply's tools have run.
func (p *codexParser) tokenCount(info gjson.Result, at int64) {
	total, last := codexUsage(info.Get("total_token_usage")), codexUsage(info.Get("last_token_usage"))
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
func (p *codexParser) used(tokens work.Usage, at int64) {
	if p.turn == nil || tokens.InputTokens.N() == 0 {
		return
	}
	last := p.lastReply()
	if last == nil || last.InputTokens.Known() {
		last = p.addReply(p.model, at)
		p.hasItems, p.answered = false, false
	}
	last.Usage = tokens
}

func codexUsage(counts gjson.Result) work.Usage {
	return work.Usage{
		InputTokens: count(counts.Get("input_tokens")), OutputTokens: count(counts.Get("output_tokens")),
		CachedTokens: count(counts.Get("cached_input_tokens")), CacheWriteTokens: count(counts.Get("cache_write_input_tokens")),
		ReasoningTokens: count(counts.Get("reasoning_output_tokens")),
	}
}

// minus returns what was used between two running totals.
// growth returns how much a running total has grown.
func growth(now, before maybe.Int) maybe.Int {
	if !now.Known() {
		return now
	}
	return maybe.Of(now.N() - before.N())
}
