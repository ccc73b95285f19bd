package qwen

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/names"
)

// telemetry reads the record of a call that has ended. Its prompt id says whose that was:
// SESSION########N for the main agent, SESSION#AGENT#N for a sub-agent, and else a purpose.
func (p *parser) telemetry(event gjson.Result, at int64) {
	kind, prompt := strings.TrimPrefix(event.Get("event\\.name").Str, "qwen-code."), event.Get("prompt_id").Str
	end := min(cmp.Or(agentlog.Time(event.Get("event\\.timestamp")), at), at)
	start := end - int64(agentlog.Length(event.Get("duration_ms"), time.Millisecond))
	t := &p.thread
	if parts := strings.Split(prompt, "#"); len(parts) == 3 {
		t = p.subAgent(parts[1], event, start)
	}
	switch kind {
	case "tool_call":
		t.toolCall(event, t != &p.thread, start, end)
	case "api_response", "api_error":
		r := p.addCall(t, prompt, agentlog.Name(event.Get("model")), start, end)
		if r == nil {
			return
		}
		r.Key = "qwen " + event.Get("response_id").Str + strconv.FormatInt(end, 10)
		r.FirstToken = min(agentlog.Length(event.Get("ttft_ms"), time.Millisecond), time.Duration(r.End-r.Start))
		r.Usage = readUsage(event, "input_token_count", "output_token_count", "cached_content_token_count",
			"thoughts_token_count", "total_token_count")
		if kind == "api_error" {
			r.Fail(event.Get("status_code"))
			t.timed = nil
		}
	}
}

// longestPause is more than the agent takes to go on with a turn by itself.
const longestPause = int64(10 * time.Second)

func (p *parser) addCall(t *thread, prompt, model string, start, end int64) *agentlog.Reply {
	isCompaction, isStep := strings.HasPrefix(prompt, "compress-"), prompt == "" || strings.Contains(prompt, "#")
	if !isCompaction && !isStep {
		return t.AddAside(model, start, end)
	}
	// A person has asked for this compaction, unless it follows at once on a step or a prompt.
	if t.Turn == nil || isCompaction && (t.IsAnswered() || start-t.Turn.End > longestPause) {
		t.Begin(p.turnAt(start))
	}
	t.model = cmp.Or(model, t.model)
	r := t.AddCall(t.model, start, end)
	if t.timed = r; isCompaction {
		r.Purpose, t.timed = names.PurposeCompaction, nil
	}
	return r
}

func (p *parser) subAgent(id string, event gjson.Result, at int64) *thread {
	t := p.subAgents[id]
	if t == nil {
		t = &thread{Conversation: p.log.NewConversation()}
		id = strings.Clone(id)
		p.subAgents[id], p.order = t, append(p.order, t)
		turn, kind := p.turnAt(at), agentlog.Name(event.Get("subagent_name"))
		// Its id is its type, and the id of the call that started it.
		turn.SubAgent = &agentlog.SubAgent{Parent: turn.Session, ID: id, CallID: strings.TrimPrefix(id, kind+"-"), Type: kind}
		t.Begin(turn)
	}
	return t
}

// usualTimeout is that of a command whose call gives none.
const usualTimeout = 2 * time.Minute

// toolCall reads a tool's record, whose length includes the wait for an approval. It is
// all that there is of a sub-agent's tool.
func (t *thread) toolCall(event gjson.Result, isOfSubAgent bool, start, end int64) {
	id := event.Get("call_id").Str
	if last := t.LastReply(); isOfSubAgent && last != nil {
		t.ask(id, event.Get("function_name"), event.Get("function_args"), last.End)
	}
	call := t.Answer(id, end)
	if call == nil {
		return
	}
	call.Took, call.Failed = time.Duration(max(end-start, 1)), event.Get("status").Str == "error"
	if command.IsShellTool(call.Name) && event.Get("decision").Exists() {
		call.Limit = cmp.Or(call.Limit, usualTimeout+timeoutSlack)
	}
	switch event.Get("decision").Str {
	case "auto_accept": // It also stands for a person's "always allow".
		call.Person = agentlog.SeldomAsked
	case "accept", "modify":
		call.Person = agentlog.Approved
	case "reject":
		call.Person = agentlog.Declined
	}
}
