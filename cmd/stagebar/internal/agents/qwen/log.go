package qwen

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// recognizes goes by what Claude Code's lines, whose other members these have, never have.
func recognizes(line gjson.Result) bool {
	return line.Get("sessionId").Exists() && (line.Get("message.parts").Exists() || line.Get("systemPayload").Exists())
}

func places(home string) []string {
	dir := cmp.Or(agentlog.PathIn("QWEN_RUNTIME_DIR", home), agentlog.PathIn("QWEN_HOME", home),
		filepath.Join(home, ".qwen"))
	return []string{filepath.Join(dir, "projects")}
}

// parser reads one session. Its messages say what was asked for, and its records of telemetry how long
// each call took. Those are of its sub-agents' calls too, so that their own files add nothing.
type parser struct {
	thread
	log       agentlog.Log
	subAgents map[string]*thread // by id
	order     []*thread
	line      gjson.Result
}

// thread is the conversation of the main agent, or of one sub-agent.
type thread struct {
	agentlog.Conversation
	model string
	// timed is the call that telemetry has told of, until its message comes.
	timed *agentlog.Reply
}

func newParser(log agentlog.Log) agentlog.Parser {
	return &parser{thread: thread{Conversation: log.NewConversation()}, log: log, subAgents: map[string]*thread{}}
}

func (p *parser) Read(value agentlog.Value) bool {
	line := value.JSON()
	at := agentlog.Time(line.Get("timestamp"))
	if at == 0 || line.Get("isSidechain").Bool() {
		return at != 0
	}
	p.line = line
	switch subtype := line.Get("subtype").Str; line.Get("type").Str {
	case "user":
		p.prompt(subtype, at)
	case "assistant":
		p.message(line, at)
	case "tool_result":
		p.results(line, at)
	case "system":
		switch subtype {
		case "ui_telemetry":
			p.telemetry(line.Get("systemPayload.uiEvent"), at)
		case "chat_compression": // One that the agent began itself may be under the turn's own prompt id.
			if p.timed != nil {
				p.timed.Purpose, p.timed = names.PurposeCompaction, nil
			}
		case "slash_command":
			if last := p.LastReply(); last != nil && last.Purpose == names.PurposeCompaction {
				p.End()
			}
		case "custom_title":
			p.log.SetTitle(agentlog.Name(line.Get("sessionId")), line.Get("systemPayload.customTitle").Str)
		}
	default:
		return false
	}
	return true
}

func (p *parser) prompt(subtype string, at int64) {
	switch {
	case subtype == "mid_turn_user_message" && p.Turn != nil:
		p.Prepared(at)
	case subtype == "notification" && p.IsAnswered():
		p.Resume(p.Turn, at, "", true)
	default:
		p.Begin(p.turnAt(at))
	}
	p.timed = nil
}

func (p *parser) turnAt(at int64) agentlog.Turn {
	return agentlog.Turn{
		Session: agentlog.Name(p.line.Get("sessionId")), Start: at, IsCopy: p.line.Get("forkedFrom").Exists(),
		Folder: strings.Clone(p.line.Get("cwd").Str), Version: agentlog.Name(p.line.Get("version")),
	}
}

func (p *parser) message(line gjson.Result, at int64) {
	if p.Turn == nil {
		p.Begin(p.turnAt(at))
	}
	r := p.timed
	if p.timed = nil; r == nil || r != p.LastReply() {
		p.model = cmp.Or(agentlog.Name(line.Get("model")), p.model)
		r = p.AddCall(p.model, 0, at)
		r.Key = "qwen " + line.Get("uuid").Str + line.Get("timestamp").Str
	}
	if usage := line.Get("usageMetadata"); !r.InputTokens.Known() {
		r.Usage = readUsage(usage, "promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount",
			"thoughtsTokenCount", "totalTokenCount")
	}
	for _, part := range line.Get("message.parts").ForEach {
		if asked := part.Get("functionCall"); asked.Exists() {
			p.ask(asked.Get("id").Str, asked.Get("name"), asked.Get("args"), at)
		}
	}
}

func readUsage(counts gjson.Result, input, output, cached, reasoning, total string) work.Usage {
	if counts.Get(input).Num == 0 {
		return work.Usage{}
	}
	return agentlog.WithReasoning(work.Usage{
		InputTokens: agentlog.Count(counts.Get(input)), OutputTokens: agentlog.Count(counts.Get(output)),
		CachedTokens: agentlog.Count(counts.Get(cached)), ReasoningTokens: agentlog.Count(counts.Get(reasoning)),
	}, counts.Get(total))
}

// timeoutSlack is the time that a command may take to start, and to be stopped.
const timeoutSlack = 5 * time.Second

func (t *thread) ask(callID string, name, arguments gjson.Result, at int64) {
	call := t.AskWith(callID, name, arguments, at)
	if call == nil {
		return
	}
	timeout := agentlog.Length(arguments.Get("timeout"), time.Millisecond)
	if timeout > 0 && command.IsShellTool(call.Name) {
		call.Limit = timeout + timeoutSlack
	}
	call.AgentType = agentlog.Name(arguments.Get("subagent_type"))
}

func (p *parser) results(line gjson.Result, at int64) {
	status := line.Get("toolCallResult.status").Str
	for _, part := range line.Get("message.parts").ForEach {
		if call := p.Answer(part.Get("functionResponse.id").Str, at); call != nil {
			call.Failed = status == "error"
		}
	}
	p.Prepared(at)
}

func (p *parser) Lose() { p.Ready, p.timed = 0, nil }

func (p *parser) Finish() {
	for _, t := range append(p.order, &p.thread) {
		t.SplitBatches()
		t.Finish()
	}
}
