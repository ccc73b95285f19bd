package claude

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// request is what an api-request line says.
type request struct {
	at     int64
	prompt *weighed
}

func (a *thread) request(l *line) {
	if a.Turn != nil {
		a.sent[l.sent.id], a.lastSent = request{l.at, a.prompts.weigh(l)}, l.at
		if a.model == "" {
			a.model = agentlog.Name(l.Get("params.model"))
		}
	}
}

func (a *thread) fail(status gjson.Result, at int64) {
	a.Prepared(a.lastSent)
	a.failures++
	failed := a.AddReply(a.model, at)
	failed.Attempt, failed.ErrorType = a.failures, cmp.Or(agentlog.Count(status).String(), names.ErrorOther)
	a.messageID = ""
}

// message is the members of a reply's line.
type message struct{ id, model, content, usage, stopReason, diagnostics agentlog.Value }

func parseMessage(json agentlog.Value) (m message) {
	for key, value := range json.Members {
		switch string(key.Written()) {
		case "id":
			m.id = value
		case "model":
			m.model = value
		case "content":
			m.content = value
		case "usage":
			m.usage = value
		case "stop_reason":
			m.stopReason = value
		case "diagnostics":
			m.diagnostics = value
		}
	}
	return m
}

func (a *thread) assistant(l *line) {
	m := parseMessage(l.message)
	// The agent writes some replies itself, such as the news that it has given up.
	if m.model.Is("<synthetic>") {
		if l.Get("isApiErrorMessage").Bool() && a.Turn != nil {
			a.fail(l.Get("apiErrorStatus"), l.at)
			if a.failures = 0; l.Get("error").Str == "rate_limit" {
				a.LastReply().ErrorType = agentlog.TooManyRequests
			}
			a.End()
		}
		return
	}
	id := m.id.Text()
	if id == "" {
		id = l.Get("requestId").Str
	}
	var before int64 // when the block before this line's ended
	if id == "" || id != a.messageID || a.LastReply() == nil {
		before = a.startReply(l, m, id).Start
	} else {
		before = a.LastReply().End
	}
	a.ExtendReply(l.at)
	for block := range m.content.Elements {
		kind := block.Get("type")
		a.LastReply().GoesOn = !kind.Is("text") || m.stopReason.Is("tool_use")
		switch string(kind.Written()) {
		case "tool_use":
			a.ask(l, block)
		case "thinking", "redacted_thinking":
			a.LastReply().Thought += max(l.at-before, 0)
			before = l.at
		}
	}
	// Each line of a reply repeats its usage.
	if last := a.LastReply(); !bytes.Equal(m.usage.Raw(), a.usage) || !last.OutputTokens.Known() {
		readUsage(last, m)
		a.usage = append(a.usage[:0], m.usage.Raw()...)
	}
	if last := a.LastReply(); id != "" && last.Key == "" { // Some gateways give every reply the same id.
		last.Key = id + last.CachedTokens.String() + "," + last.InputTokens.String()
		if a.id != "" {
			last.Alias = a.answerKey(last)
		}
	}
}

// answerKey tells a sub-agent's last call, of which its parent's log has only the tokens.
func (a *thread) answerKey(r *agentlog.Reply) string {
	return "answer " + a.id + " " + r.CachedTokens.String() + "," + r.InputTokens.String()
}

// missReasons has our word for each that the server gives for a cache miss.
var missReasons = map[string]string{
	"model_changed": work.BreakModel, "tools_changed": work.BreakTools, "system_changed": work.BreakSystem,
	"messages_changed": strings.TrimSpace(work.BreakMessage),
}

func (a *thread) startReply(l *line, m message, id string) *agentlog.Reply {
	sent := a.sent[string(l.request.Written())]
	delete(a.sent, string(l.request.Written()))
	if a.Turn == nil || a.hasLostPrompt(l.at) { // Or the log begins in mid-turn.
		a.begin(l, cmp.Or(sent.at, l.at))
	}
	if a.Ready = cmp.Or(sent.at, a.Ready); !m.model.Is(a.model) {
		a.model = cmp.Or(agentlog.Name(m.model.JSON()), a.model)
	}
	next := a.AddReply(a.model, l.at)
	if m.usage.Get("speed").Is("fast") { // That has another speed, and another price.
		next.Model += fastSuffix
	}
	if a.failures > 0 {
		next.Attempt, a.failures = a.failures+1, 0
	}
	a.messageID = id
	next.Effort, next.Purpose = agentlog.Name(l.effort.JSON()), purposeOf(a.id)
	next.MissReason = missReasons[m.diagnostics.Get("cache_miss_reason").Get("type").Text()]
	if sent.prompt != nil {
		sent.prompt.answeredBy(next)
	}
	return next
}

// hasLostPrompt reports whether a reply comes after a final answer, with no line to say what led to it.
func (a *thread) hasLostPrompt(at int64) bool {
	return a.IsAnswered() && (a.Ready == 0 || a.Ready <= a.LastReply().End && at-a.Turn.End > longestFeedback)
}

// purposeOf tells the agent's own calls, which some versions log as if they were a sub-agent's.
func purposeOf(agentID string) string {
	switch {
	case strings.HasPrefix(agentID, "acompact-"):
		return names.PurposeCompaction
	case strings.HasPrefix(agentID, "aprompt_suggestion-"):
		return names.PurposeAside
	}
	return ""
}

// sideCall reads the record that recent versions keep of a call outside the conversation.
func (a *thread) sideCall(l *line, call agentlog.Value) {
	if sent := call.Get("sent").JSON(); sent.Exists() || a.Turn == nil {
		a.begin(l, l.at)
		a.model = agentlog.Name(sent.Get("model"))
		return
	}
	r := a.AddReply(a.model, l.at)
	came := call.Get("came")
	r.Key, r.Purpose = agentlog.Name(came.Get("requestId").JSON()), names.PurposeAside
	if call.Get("source").Is("compact") {
		r.Purpose = names.PurposeCompaction
	}
	readUsage(r, message{usage: came.Get("usage"), stopReason: came.Get("stop_reason")})
	a.End()
}

const (
	// maxPlaceholder is the most that a reply's first event gives as its output. The real count is
	// on the last line alone, and in some versions not even there. Those may give a reason to stop
	// beside a count of up to maxFinalPlaceholder.
	maxPlaceholder, maxFinalPlaceholder = 25, 3
	// tinyContent is the most JSON that a reply of so few tokens can take.
	tinyContent = 50
)

func readUsage(r *agentlog.Reply, m message) {
	used := countsOf(m.usage)
	// The top level leaves out the work of an advisor.
	var sum work.Usage
	for iteration := range m.usage.Get("iterations").Elements {
		sum = sum.Plus(countsOf(iteration))
	}
	if sum.InputTokens.N() > used.InputTokens.N() {
		used = sum.Or(used)
	}
	if used.InputTokens.Known() {
		r.InputTokens, r.CachedTokens, r.CacheWriteTokens = used.InputTokens, used.CachedTokens, used.CacheWriteTokens
		r.CacheWriteHourTokens = used.CacheWriteHourTokens
	}
	switch {
	case used.CacheWriteHourTokens.N() > 0:
		r.CacheLife = time.Hour
	case used.CacheWriteHourTokens.Known() && used.CacheWriteTokens.N() > 0:
		r.CacheLife = 5 * time.Minute
	}
	output := used.OutputTokens.N()
	isTiny := len(r.Asked) == 0 && len(m.content.Raw()) <= tinyContent
	isReal := output > maxPlaceholder || !m.stopReason.Is("") && (output > maxFinalPlaceholder || isTiny)
	if isReal && output >= r.OutputTokens.N() {
		r.OutputTokens, r.ReasoningTokens = used.OutputTokens, used.ReasoningTokens
	}
}

func countsOf(usage agentlog.Value) (u work.Usage) {
	for key, value := range usage.Members {
		switch string(key.Written()) {
		case "input_tokens":
			u.InputTokens = agentlog.Count(value.JSON())
		case "cache_read_input_tokens":
			u.CachedTokens = agentlog.Count(value.JSON())
		case "cache_creation_input_tokens":
			u.CacheWriteTokens = agentlog.Count(value.JSON())
		case "cache_creation":
			u.CacheWriteHourTokens = agentlog.Count(value.Get("ephemeral_1h_input_tokens").JSON())
		case "output_tokens":
			u.OutputTokens = agentlog.Count(value.JSON())
		case "output_tokens_details":
			u.ReasoningTokens = agentlog.Count(value.Get("thinking_tokens").JSON())
		}
	}
	if u.InputTokens.Known() {
		u.InputTokens = u.InputTokens.Plus(u.CachedTokens).Plus(u.CacheWriteTokens)
	}
	return u
}
