package pi

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// entryKinds are the kinds of line that pi writes. Only the first six matter.
var entryKinds = strings.Fields(`session session_info message compaction branch_summary usage
	model_change thinking_level_change context_edit custom custom_message label`)

func recognizes(line gjson.Result) bool {
	switch line.Get("type").Str {
	case "session":
		return line.Get("id").Exists() && line.Get("timestamp").Exists()
	case "message":
		return line.Get("parentId").Exists() && line.Get("message.role").Exists()
	}
	return false
}

func places(home string) []string {
	dir := cmp.Or(agentlog.PathIn("PI_CODING_AGENT_DIR", home), filepath.Join(home, ".pi", "agent"))
	all := []string{filepath.Join(dir, "sessions")}
	if moved := agentlog.PathIn("PI_CODING_AGENT_SESSION_DIR", home); moved != "" {
		all = append(all, moved)
	}
	return all
}

// parser reads one session. An entry is stamped when it was complete, and a reply's own stamp is its start.
// The entries form a tree, whose abandoned branches took their time too.
type parser struct {
	agentlog.Conversation
	log                    agentlog.Log
	session, folder, model string
	created                int64
}

func newParser(log agentlog.Log) agentlog.Parser {
	return &parser{Conversation: log.NewConversation(), log: log}
}

func (p *parser) Read(value agentlog.Value) bool {
	line := value.JSON()
	kind, at := line.Get("type").Str, agentlog.Time(line.Get("timestamp"))
	if at == 0 {
		return false
	}
	switch kind {
	case "session":
		p.session, p.folder, p.created = agentlog.Name(line.Get("id")), strings.Clone(line.Get("cwd").Str), at
	case "session_info":
		p.log.SetTitle(p.session, line.Get("name").Str)
	case "message":
		p.message(line, at)
	case "compaction", "branch_summary":
		p.summarised(line, at)
	case "usage":
		if r := p.AddAside(agentlog.Name(line.Get("model")), 0, at); r != nil {
			describe(r, line, line.Get("usage"))
		}
	}
	return slices.Contains(entryKinds, kind)
}

func (p *parser) message(entry gjson.Result, at int64) {
	message := entry.Get("message")
	switch message.Get("role").Str {
	case "user":
		if !p.IsSteered(at) || p.LastReply() != nil && p.LastReply().ErrorType != "" {
			p.prompt(at)
		}
	case "assistant":
		p.reply(entry, message, at)
	case "toolResult":
		call := p.Answer(message.Get("toolCallId").Str, at)
		if call == nil {
			return
		}
		call.Failed = message.Get("isError").Bool()
		if took := message.Get("durationMs"); took.Exists() {
			call.Took = max(agentlog.Length(took, time.Millisecond), 1)
			call.Began = at - int64(call.Took)
		}
	}
}

// prompt opens a turn. One from before the session began came with a fork.
func (p *parser) prompt(at int64) {
	p.Begin(agentlog.Turn{Session: p.session, Folder: p.folder, Start: at, IsCopy: at < p.created})
}

func (p *parser) reply(entry, message gjson.Result, at int64) {
	start := agentlog.Millis(message.Get("timestamp"))
	if p.Turn == nil || p.IsAnswered() { // An extension has woken the agent.
		p.prompt(min(cmp.Or(start, at), at))
	}
	p.model = cmp.Or(agentlog.Name(message.Get("model")), p.model)
	r := p.AddCall(p.model, start, at)
	r.Effort = agentlog.Name(message.Get("thinkingLevel"))
	describe(r, entry, message.Get("usage"))
	switch message.Get("stopReason").Str {
	case "error":
		status, _, _ := strings.Cut(message.Get("errorMessage").Str, " ")
		r.Fail(gjson.Parse(status))
		return
	case "aborted":
		r.Interrupted = true
		for _, call := range p.Turn.Tools { // A tool that Esc has just stopped is written down as an error.
			call.Failed = call.Failed && at-call.End > int64(time.Second)
		}
		p.End()
		return
	}
	for _, block := range message.Get("content").ForEach {
		if block.Get("type").Str != "toolCall" {
			continue
		}
		if call := p.AskWith(block.Get("id").Str, block.Get("name"), block.Get("arguments"), at); call != nil {
			call.Person = agentlog.NotAsked
		}
	}
}

// longestCompaction is more than the agent takes to summarise. After that, a person has asked for it.
const longestCompaction = int64(10 * time.Minute)

// summarised reads a summary, which is stamped at its end. In the middle of a turn it began when the
// last step ended. After an answer a person may have asked for it at any time.
func (p *parser) summarised(entry gjson.Result, at int64) {
	var r *agentlog.Reply
	switch {
	case entry.Get("fromHook").Bool() && !entry.Get("usage").Exists():
	case entry.Get("type").Str == "compaction" && p.IsUnderWay() && at-p.Turn.End < longestCompaction:
		r = p.AddCall(p.model, 0, at)
	default:
		r = p.AddAside(p.model, 0, at)
	}
	if r != nil {
		r.Purpose = names.PurposeCompaction
		describe(r, entry, entry.Get("usage"))
	}
}

func describe(r *agentlog.Reply, entry, usage gjson.Result) {
	r.Key = "pi " + entry.Get("id").Str + entry.Get("timestamp").Str
	r.Cost = agentlog.Dollars(usage.Get("cost.total"))
	r.Usage = agentlog.WithCache(work.Usage{
		InputTokens:          agentlog.Count(usage.Get("input")),
		OutputTokens:         agentlog.Count(usage.Get("output")),
		CachedTokens:         agentlog.Count(usage.Get("cacheRead")),
		CacheWriteTokens:     agentlog.Count(usage.Get("cacheWrite")),
		CacheWriteHourTokens: agentlog.Count(usage.Get("cacheWrite1h")),
		ReasoningTokens:      agentlog.Count(usage.Get("reasoning")),
	})
}

func (p *parser) Lose() { p.Ready = 0 }

func (p *parser) Finish() {
	p.SplitBatches()
	p.Conversation.Finish()
}
