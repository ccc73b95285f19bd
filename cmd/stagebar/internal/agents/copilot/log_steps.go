package copilot

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// step reads the events of model calls. Later versions have a record of each, just before its message.
func (p *parser) step(t *thread, kind string, line gjson.Result, at int64) {
	data := line.Get("data")
	switch kind {
	case "assistant.turn_start":
		switch {
		case t.notified && t.IsAnswered():
			t.Resume(t.Turn, at, "", true)
		case t.Turn == nil, t.IsAnswered() && !isSoonAfter(t.Turn.End, at):
			p.begin(t, at)
		}
		t.isAsking, t.reply, t.notified = true, nil, false
		t.Prepared(at)
		t.Reach(at)
	case "session.usage_record":
		p.logsApprovals = true
		p.record(t, line, at)
	case "assistant.message":
		p.message(t, line, at)
	case "session.error":
		if t.isAsking && t.Turn != nil {
			t.AddCall(t.model, 0, at).Fail(data.Get("statusCode"))
			t.stop(false, at)
		}
	case "session.compaction_start":
		t.compacting = at
		t.Say(agentlog.Compacting, at)
	case "session.compaction_complete":
		t.Say("", at)
		p.compacted(t, line, at)
	}
}

func isSoonAfter(before, at int64) bool { return at-before < int64(time.Second) }

func (p *parser) record(t *thread, line gjson.Result, at int64) {
	usage := line.Get("data.usage")
	model := cmp.Or(agentlog.Name(usage.Get("model")), t.model)
	var start int64
	if length := agentlog.Length(usage.Get("duration"), time.Millisecond); length > 0 {
		start = at - int64(length)
	}
	switch usage.Get("interactionType").Str {
	case "conversation-compaction": // The end of the compaction has it too.
	case "conversation-background", "conversation-sampling":
		describe(t.AddAside(model, start, at), line, usage)
	default:
		if t.Turn == nil {
			p.begin(t, cmp.Or(start, at))
		}
		t.model, t.isAsking, t.reply = model, false, t.AddCall(model, start, at)
		t.reply.GoesOn = true
		describe(t.reply, line, usage)
	}
}

func describe(r *agentlog.Reply, line, usage gjson.Result) {
	if r == nil {
		return
	}
	r.Key = "copilot " + line.Get("id").Str + line.Get("timestamp").Str
	r.Effort = agentlog.Name(usage.Get("reasoningEffort"))
	r.CacheLife = agentlog.Length(usage.Get("cacheTtlSeconds"), time.Second)
	// Its timeToFirstTokenMs is that of the first event, which may be empty. Its cost is no amount of money.
	r.FirstToken = min(agentlog.Length(usage.Get("outputTtftMs"), time.Millisecond), time.Duration(r.End-r.Start))
	r.Usage = work.Usage{
		InputTokens:      agentlog.Count(usage.Get("inputTokens")),
		OutputTokens:     agentlog.Count(usage.Get("outputTokens")),
		CachedTokens:     agentlog.Count(usage.Get("cacheReadTokens")),
		CacheWriteTokens: agentlog.Count(usage.Get("cacheWriteTokens")),
		ReasoningTokens:  agentlog.Count(usage.Get("reasoningTokens")),
	}
}

func (p *parser) message(t *thread, line gjson.Result, at int64) {
	data := line.Get("data")
	if t.Turn == nil {
		p.begin(t, at)
	}
	if t.reply == nil || t.reply != t.LastReply() {
		t.model = cmp.Or(agentlog.Name(data.Get("model")), t.model)
		t.isAsking, t.reply = false, t.AddCall(t.model, 0, at)
		describe(t.reply, line, data)
	} else if !t.reply.InputTokens.Known() { // A reply may come in several messages.
		t.ExtendReply(at)
		t.reply.OutputTokens = agentlog.Count(data.Get("outputTokens")).Or(t.reply.OutputTokens)
	}
	t.reply.GoesOn = false
	for _, asked := range data.Get("toolRequests").ForEach {
		if call := t.AskWith(asked.Get("toolCallId").Str, asked.Get("name"), asked.Get("arguments"), at); call != nil {
			call.Person, call.Alongside, p.askers[call.ID] = agentlog.NotAsked, true, t
			call.Launches = call.Launches || call.Command.Name != "" && asked.Get("arguments.mode").Str == "async"
		}
	}
}

// compacted adds a compaction. One that a person has asked for is a turn of its own, and
// another may have run alongside the steps.
func (p *parser) compacted(t *thread, line gjson.Result, at int64) {
	usage, start := line.Get("data.compactionTokensUsed"), t.compacting
	if t.compacting = 0; start == 0 || start > at || !usage.Exists() && !line.Get("data.success").Bool() {
		return
	}
	if length := int64(agentlog.Length(usage.Get("duration"), time.Millisecond)); length > 0 {
		start = max(start, at-length)
	}
	model := cmp.Or(agentlog.Name(usage.Get("model")), t.model)
	var r *agentlog.Reply
	switch {
	case t.Turn == nil, t.IsAnswered() && start > t.Turn.End:
		p.begin(t, start)
		r = t.AddCall(model, start, at)
		t.End()
	case t.LastReply() == nil:
		r = t.AddCall(model, start, at)
	default:
		r = t.AddAside(model, start, at)
	}
	describe(r, line, usage)
	r.Purpose = names.PurposeCompaction
}
