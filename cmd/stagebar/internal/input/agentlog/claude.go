package agentlog

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// claudeBookkeeping are the kinds of line that say nothing of time or tokens.
var claudeBookkeeping = strings.Fields(`summary progress queue-operation file-history-snapshot file-history-delta
	last-prompt custom-title ai-title agent-name agent-setting tag mode permission-mode pr-link worktree-state
	atis-latch tools-used cost-state declined-call api-request-route api-request-shape api-request-blob`)

func isClaudeLine(line gjson.Result) bool {
	has := func(key string) bool { return line.Get(key).Exists() }
	return has("parentUuid") || has("isSidechain") ||
		has("type") && (has("sessionId") || has("leafUuid") || has("snapshot") || has("uuid") && has("message"))
}

// claudeParser reads a file under .claude/projects. Each line is stamped when what
// it holds was complete, and a reply has a line for each block of its content.
type claudeParser struct {
	reader *Reader
	// Early versions write a sub-agent's lines among the main agent's.
	agents map[string]*claudeAgent
	// seen has a hash of each line's id, since resuming a session can write its past again.
	seen map[uint64]struct{}
	seed maphash.Seed
}

func newClaudeParser(r *Reader) parser {
	return &claudeParser{reader: r, agents: map[string]*claudeAgent{}, seen: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

func (p *claudeParser) read(line gjson.Result) bool {
	kind, at := line.Get("type").Str, stamp(line)
	var read func(*claudeAgent, gjson.Result, int64)
	switch kind {
	case "user":
		read = (*claudeAgent).user
	case "assistant":
		read = (*claudeAgent).assistant
	case "system":
		read = (*claudeAgent).system
	case "attachment":
		read = (*claudeAgent).attachment
	case "api-request":
		read = (*claudeAgent).request
	case "call-started":
		read = (*claudeAgent).callStarted
	default:
		return slices.Contains(claudeBookkeeping, kind)
	}
	if at != 0 && !p.isRepeated(line.Get("uuid").Str) {
		read(p.agentOf(line), line, at)
	}
	return at != 0
}

func (p *claudeParser) isRepeated(id string) bool {
	hash := maphash.String(p.seed, id)
	_, seen := p.seen[hash]
	p.seen[hash] = struct{}{}
	return seen && id != ""
}

func (p *claudeParser) agentOf(line gjson.Result) *claudeAgent {
	id := name(line.Get("agentId"))
	if id == "" && line.Get("isSidechain").Bool() {
		id = "sidechain"
	}
	if p.agents[id] == nil {
		p.agents[id] = &claudeAgent{conversation: conversation{reader: p.reader}, id: id}
	}
	return p.agents[id]
}

func (p *claudeParser) finish() {
	for _, id := range slices.Sorted(maps.Keys(p.agents)) {
		p.agents[id].finish()
	}
}

// claudeAgent follows the main agent, whose id is empty, or one sub-agent.
type claudeAgent struct {
	conversation
	id        string
	model     string
	messageID string // of the last reply
	failures  int    // since the last reply
	// Recent versions log when each request was sent and each tool began, by their ids.
	sent, began map[string]int64
	lastSent    int64
}

func (a *claudeAgent) prompt(line gjson.Result, at int64) {
	session := name(line.Get("sessionId"))
	a.begin(turn{
		service: "claude-code", session: session, start: at,
		key:        cmp.Or(name(line.Get("uuid")), session+a.id) + line.Get("timestamp").Str,
		isSubAgent: a.id != "", parent: session, agentID: a.id,
	})
	a.messageID, a.failures, a.sent, a.began = "", 0, map[string]int64{}, map[string]int64{}
}

// longestHook is how long after a final answer a hook may still send the agent
// back to work. What comes later, such as a timer's message, is a new turn.
const longestHook = int64(time.Minute)

func (a *claudeAgent) user(line gjson.Result, at int64) {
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
		a.interrupt(a.model, at)
	case isAutomatic && a.turn != nil && (!a.isAnswered() || at-a.turn.end < longestHook):
		a.ready = max(a.ready, at)
	default:
		a.prompt(line, at)
	}
}

func (a *claudeAgent) toolResult(line, result gjson.Result, at int64) {
	callID, before := result.Get("tool_use_id").Str, a.ready
	t := a.answer(callID, at)
	if t == nil {
		return
	}
	details, decision := line.Get("toolUseResult"), line.Get("permissionDecision")
	t.failed, t.agentID = result.Get("is_error").Bool(), name(details.Get("agentId"))
	began := a.began[callID]
	delete(a.began, callID)
	if length := count(details.Get("durationMs")); began == 0 && length.Known() {
		began = at - length.N()*int64(time.Millisecond)
	}
	began = min(began, t.end)

	byPerson := strings.HasPrefix(decision.Get("source").Str, "user")
	switch {
	case byPerson && decision.Get("decision").Str == "reject", details.Str == "User rejected tool use":
		t.start, t.approved, t.failed = min(max(t.start, before), t.end), t.end, false
	case byPerson && began > 0:
		// The question comes only when the tools before this one have ended.
		t.start = max(t.start, min(before, began))
		t.approved = began
	case began > 0:
		t.start = max(t.start, began)
	case (byPerson || !decision.Exists()) && dialect.ToolStage(t.name) != work.Wait:
		a.reader.unsureTools++
	}
}

// attachment reads what the agent adds to a request, just before it sends it.
func (a *claudeAgent) attachment(_ gjson.Result, at int64) { a.ready = max(a.ready, at) }

func (a *claudeAgent) request(line gjson.Result, at int64) {
	if a.turn != nil {
		a.sent[name(line.Get("id"))], a.lastSent = at, at
		a.model = cmp.Or(a.model, name(line.Get("params.model")))
	}
}

func (a *claudeAgent) callStarted(line gjson.Result, at int64) {
	if a.turn != nil {
		a.began[name(line.Get("toolUseId"))] = at
	}
}

func (a *claudeAgent) system(line gjson.Result, at int64) {
	if line.Get("subtype").Str == "api_error" && a.turn != nil {
		a.fail(line.Get("error.status"), at)
		a.ready = at + int64(line.Get("retryInMs").Num*float64(time.Millisecond))
	}
}

func (a *claudeAgent) fail(status gjson.Result, at int64) {
	a.ready = max(a.ready, a.lastSent)
	a.failures++
	failed := a.addReply(a.model, at)
	failed.attempt, failed.errorType = a.failures, cmp.Or(count(status).String(), names.ErrorOther)
	a.messageID = ""
}

func (a *claudeAgent) assistant(line gjson.Result, at int64) {
	message := line.Get("message")
	// The agent writes some replies itself, such as the news that it has given up.
	if message.Get("model").Str == "<synthetic>" {
		if line.Get("isApiErrorMessage").Bool() && a.turn != nil {
			a.fail(line.Get("apiErrorStatus"), at)
			a.failures = 0
		}
		return
	}
	if a.turn == nil { // The log begins in mid-turn.
		a.prompt(line, at)
	}
	id := cmp.Or(message.Get("id").Str, line.Get("requestId").Str)
	if id == "" || id != a.messageID {
		a.startReply(line, at)
		a.messageID = strings.Clone(id)
	}
	a.extendReply(at)
	for _, block := range message.Get(`content.#(type=="tool_use")#`).Array() {
		a.ask(block.Get("id").Str, name(block.Get("name")), at)
	}
	a.lastReply().readClaudeUsage(message)
}

func (a *claudeAgent) startReply(line gjson.Result, at int64) {
	a.model = cmp.Or(name(line.Get("message.model")), a.model)
	request := line.Get("requestRef").Str
	a.ready = cmp.Or(a.sent[request], a.ready)
	delete(a.sent, request)
	next := a.addReply(a.model, at)
	if a.failures > 0 {
		next.attempt, a.failures = a.failures+1, 0
	}
}

const (
	// maxPlaceholder is the most that a reply's first event gives as its output.
	// The real count is on the last line alone, and in some versions not even there.
	maxPlaceholder = 3
	// tinyContent is the most JSON that a reply of so few tokens can take.
	tinyContent = 50
)

func (r *reply) readClaudeUsage(message gjson.Result) {
	counts := message.Get("usage")
	if input := count(counts.Get("input_tokens")); input.Known() {
		r.CachedTokens, r.CacheWriteTokens = count(counts.Get("cache_read_input_tokens")), count(counts.Get("cache_creation_input_tokens"))
		r.InputTokens = input.Plus(r.CachedTokens).Plus(r.CacheWriteTokens)
	}
	output := count(counts.Get("output_tokens"))
	isTiny := message.Get("stop_reason").Str != "" && len(r.asked) == 0 && len(message.Get("content").Raw) <= tinyContent
	if output.N() >= r.OutputTokens.N() && (output.N() > maxPlaceholder || isTiny) {
		r.OutputTokens, r.ReasoningTokens = output, count(counts.Get("output_tokens_details.thinking_tokens"))
	}
}
