package claude

import (
	"cmp"
	"hash/maphash"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/names"
)

// bookkeeping are the kinds of line that say nothing of time or tokens.
var bookkeeping = strings.Fields(`summary progress queue-operation file-history-snapshot file-history-delta
	last-prompt custom-title ai-title agent-name agent-setting tag mode permission-mode pr-link worktree-state
	atis-latch tools-used cost-state declined-call api-request-route api-request-shape api-request-blob`)

func recognizes(line gjson.Result) bool {
	has := func(key string) bool { return line.Get(key).Exists() }
	isThreaded := has("parentUuid") || has("isSidechain")
	isMessage := has("uuid") && has("message")
	isOfSession := has("sessionId") || has("leafUuid") || has("snapshot")
	return isThreaded || has("type") && (isMessage || isOfSession)
}

// subAgentFolder returns SESSION/subagents for SESSION.jsonl.
func subAgentFolder(path string) string {
	return filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents")
}

// parser reads one log. Each line is stamped when what
// it holds was complete, and a reply has a line for each block of its content.
type parser struct {
	log agentlog.Log
	// Early versions write a sub-agent's lines among the main agent's.
	agents map[string]*thread
	// seen has a hash of each line's id, since resuming a session can write its past again.
	seen map[uint64]struct{}
	seed maphash.Seed
}

func newParser(log agentlog.Log) agentlog.Parser {
	return &parser{log: log, agents: map[string]*thread{}, seen: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

func (p *parser) Read(line gjson.Result) bool {
	kind, at := line.Get("type").Str, agentlog.Timestamp(line)
	var read func(*thread, gjson.Result, int64)
	switch kind {
	case "user":
		read = (*thread).user
	case "assistant":
		read = (*thread).assistant
	case "system":
		read = (*thread).system
	case "attachment":
		read = (*thread).attachment
	case "api-request":
		read = (*thread).request
	case "call-started":
		read = (*thread).callStarted
	default:
		return slices.Contains(bookkeeping, kind)
	}
	if at != 0 && !p.isRepeated(line.Get("uuid").Str) {
		read(p.agentOf(line), line, at)
	}
	return at != 0
}

func (p *parser) isRepeated(id string) bool {
	hash := maphash.String(p.seed, id)
	_, seen := p.seen[hash]
	p.seen[hash] = struct{}{}
	return seen && id != ""
}

func (p *parser) agentOf(line gjson.Result) *thread {
	id := agentlog.Name(line.Get("agentId"))
	if id == "" && line.Get("isSidechain").Bool() {
		id = "sidechain"
	}
	if p.agents[id] == nil {
		p.agents[id] = &thread{Conversation: p.log.NewConversation(), id: id}
	}
	return p.agents[id]
}

func (p *parser) Finish() {
	for _, id := range slices.Sorted(maps.Keys(p.agents)) {
		p.agents[id].Finish()
	}
}

// thread follows the main agent, whose id is empty, or one sub-agent.
type thread struct {
	agentlog.Conversation
	id        string
	model     string
	messageID string // of the last reply
	failures  int    // since the last reply
	// Recent versions log when each request was sent and each tool began, by their ids.
	sent, began map[string]int64
	lastSent    int64
}

func (a *thread) prompt(line gjson.Result, at int64) {
	session := agentlog.Name(line.Get("sessionId"))
	a.Begin(agentlog.Turn{
		Session: session, Start: at,
		Key:        cmp.Or(agentlog.Name(line.Get("uuid")), session+a.id) + line.Get("timestamp").Str,
		IsSubAgent: a.id != "", Parent: session, AgentID: a.id,
	})
	a.messageID, a.failures, a.sent, a.began = "", 0, map[string]int64{}, map[string]int64{}
}

// longestHook is how long after a final answer a hook may still send the agent
// back to work. What comes later, such as a timer's message, is a new turn.
const longestHook = int64(time.Minute)

func (a *thread) user(line gjson.Result, at int64) {
	content := line.Get("message.content")
	results := content.Get(`#(type=="tool_result")#`).Array()
	text := cmp.Or(content.Str, content.Get("0.text").Str)
	isAutomatic := line.Get("isMeta").Bool() || line.Get("isCompactSummary").Bool()
	switch {
	case len(results) > 0:
		for _, result := range results {
			a.toolResult(line, result, at)
		}
	case strings.HasPrefix(text, "[Request interrupted by user"):
		a.Interrupt(a.model, at)
	case isAutomatic && a.Turn != nil && (!a.IsAnswered() || at-a.Turn.End < longestHook):
		a.Ready = max(a.Ready, at)
	default:
		a.prompt(line, at)
	}
}

func (a *thread) toolResult(line, result gjson.Result, at int64) {
	callID, before := result.Get("tool_use_id").Str, a.Ready
	t := a.Answer(callID, at)
	if t == nil {
		return
	}
	details, decision := line.Get("toolUseResult"), line.Get("permissionDecision")
	t.Failed, t.AgentID = result.Get("is_error").Bool(), agentlog.Name(details.Get("agentId"))
	began := a.began[callID]
	delete(a.began, callID)
	if length := agentlog.Count(details.Get("durationMs")); began == 0 && length.Known() {
		began = at - length.N()*int64(time.Millisecond)
	}
	began = min(began, t.End)

	byPerson := strings.HasPrefix(decision.Get("source").Str, "user")
	switch {
	case byPerson && decision.Get("decision").Str == "reject", details.Str == "User rejected tool use":
		t.Start, t.Approved, t.Failed = min(max(t.Start, before), t.End), t.End, false
	case byPerson && began > 0:
		// The question comes only when the tools before this one have ended.
		t.Start = max(t.Start, min(before, began))
		t.Approved = began
	case began > 0:
		t.Start = max(t.Start, began)
	case byPerson || !decision.Exists():
		a.MayIncludeApproval(t)
	}
}

// attachment reads what the agent adds to a request, just before it sends it.
func (a *thread) attachment(_ gjson.Result, at int64) { a.Ready = max(a.Ready, at) }

func (a *thread) request(line gjson.Result, at int64) {
	if a.Turn != nil {
		a.sent[agentlog.Name(line.Get("id"))], a.lastSent = at, at
		a.model = cmp.Or(a.model, agentlog.Name(line.Get("params.model")))
	}
}

func (a *thread) callStarted(line gjson.Result, at int64) {
	if a.Turn != nil {
		a.began[agentlog.Name(line.Get("toolUseId"))] = at
	}
}

func (a *thread) system(line gjson.Result, at int64) {
	if line.Get("subtype").Str == "api_error" && a.Turn != nil {
		a.fail(line.Get("error.status"), at)
		a.Ready = at + int64(line.Get("retryInMs").Num*float64(time.Millisecond))
	}
}

func (a *thread) fail(status gjson.Result, at int64) {
	a.Ready = max(a.Ready, a.lastSent)
	a.failures++
	failed := a.AddReply(a.model, at)
	failed.Attempt, failed.ErrorType = a.failures, cmp.Or(agentlog.Count(status).String(), names.ErrorOther)
	a.messageID = ""
}

func (a *thread) assistant(line gjson.Result, at int64) {
	message := line.Get("message")
	// The agent writes some replies itself, such as the news that it has given up.
	if message.Get("model").Str == "<synthetic>" {
		if line.Get("isApiErrorMessage").Bool() && a.Turn != nil {
			a.fail(line.Get("apiErrorStatus"), at)
			a.failures = 0
		}
		return
	}
	if a.Turn == nil { // The log begins in mid-turn.
		a.prompt(line, at)
	}
	id := cmp.Or(message.Get("id").Str, line.Get("requestId").Str)
	if id == "" || id != a.messageID {
		a.startReply(line, at)
		a.messageID = strings.Clone(id)
	}
	a.ExtendReply(at)
	for _, block := range message.Get(`content.#(type=="tool_use")#`).Array() {
		a.Ask(block.Get("id").Str, agentlog.Name(block.Get("name")), at)
	}
	readUsage(a.LastReply(), message)
}

func (a *thread) startReply(line gjson.Result, at int64) {
	a.model = cmp.Or(agentlog.Name(line.Get("message.model")), a.model)
	request := line.Get("requestRef").Str
	a.Ready = cmp.Or(a.sent[request], a.Ready)
	delete(a.sent, request)
	next := a.AddReply(a.model, at)
	if a.failures > 0 {
		next.Attempt, a.failures = a.failures+1, 0
	}
}

const (
	// maxPlaceholder is the most that a reply's first event gives as its output.
	// The real count is on the last line alone, and in some versions not even there.
	maxPlaceholder = 3
	// tinyContent is the most JSON that a reply of so few tokens can take.
	tinyContent = 50
)

func readUsage(r *agentlog.Reply, message gjson.Result) {
	counts := message.Get("usage")
	if input := agentlog.Count(counts.Get("input_tokens")); input.Known() {
		r.CachedTokens = agentlog.Count(counts.Get("cache_read_input_tokens"))
		r.CacheWriteTokens = agentlog.Count(counts.Get("cache_creation_input_tokens"))
		r.InputTokens = input.Plus(r.CachedTokens).Plus(r.CacheWriteTokens)
	}
	output := agentlog.Count(counts.Get("output_tokens"))
	isTiny := message.Get("stop_reason").Str != "" && len(r.Asked) == 0 && len(message.Get("content").Raw) <= tinyContent
	if output.N() >= r.OutputTokens.N() && (output.N() > maxPlaceholder || isTiny) {
		r.OutputTokens, r.ReasoningTokens = output, agentlog.Count(counts.Get("output_tokens_details.thinking_tokens"))
	}
}
