package gemini

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	// afterSummary is what the agent has the model say to the summary of a compaction.
	afterSummary = "Got it. Thanks for the additional context"
	// longestCompaction is more than the agent takes to summarise. After that, a person has asked for it.
	longestCompaction = int64(10 * time.Minute)
)

// reply returns nil for a message that the agent has made up, which names no model.
func (p *parser) reply(message gjson.Result, text string, at int64) *agentlog.Reply {
	if !message.Get("model").Exists() && !message.Get("tokens").IsObject() {
		if strings.HasPrefix(text, afterSummary) {
			p.compacted(message, at)
		}
		return nil
	}
	end := endOf(message, at)
	if p.prompted == 0 && !p.IsUnderWay() {
		p.prompted = p.typed
	}
	p.typed = 0
	if !p.isAtWork() && (p.Turn == nil || end-p.Turn.End > longestCompaction) {
		p.prompted = end
		p.isAtWork()
	}
	p.model, p.asked = cmp.Or(agentlog.Name(message.Get("model")), p.model), map[string]bool{}
	r := p.AddCall(p.model, 0, max(end, min(p.Ready, at)))
	r.Key = keyOf(message)
	p.update(r, message)
	return r
}

func keyOf(message gjson.Result) string {
	return "gemini " + message.Get("id").Str + message.Get("timestamp").Str
}

// endOf returns when a reply ended. Older versions write one that has no text only once its tools have
// run, and its last thought is then the nearest stamp.
func endOf(message gjson.Result, at int64) int64 {
	first, thoughts := message.Get("toolCalls.0"), message.Get("thoughts").Array()
	const together = int64(2 * time.Millisecond)
	if len(thoughts) == 0 || message.Get("content").Str != "" || !isOver(first) ||
		agentlog.Time(first.Get("timestamp"))-at > together {
		return at
	}
	return min(cmp.Or(agentlog.Time(thoughts[len(thoughts)-1].Get("timestamp")), at), at)
}

// compacted times a compaction in the middle of a turn, which began when the last step ended.
// Of another, only the end is known.
func (p *parser) compacted(message gjson.Result, at int64) {
	p.prompted = 0
	var r *agentlog.Reply
	if p.IsUnderWay() && at-p.Turn.End < longestCompaction {
		r = p.AddCall(p.model, 0, at)
	} else if r = p.AddAside(p.model, 0, at); r == nil {
		return
	}
	r.Purpose, r.Key = names.PurposeCompaction, keyOf(message)
}

func isOver(call gjson.Result) bool {
	status := call.Get("status").Str
	return status == "success" || status == "error" || status == "cancelled"
}

// update reads what a reply has gained: its tokens, its tools, and their results.
func (p *parser) update(r *agentlog.Reply, message gjson.Result) {
	if r == nil {
		return
	}
	if tokens := message.Get("tokens"); tokens.Get("input").Num > 0 {
		r.Usage = agentlog.WithReasoning(work.Usage{
			InputTokens:     agentlog.Count(tokens.Get("input")).Plus(agentlog.Count(tokens.Get("tool"))),
			OutputTokens:    agentlog.Count(tokens.Get("output")),
			CachedTokens:    agentlog.Count(tokens.Get("cached")),
			ReasoningTokens: agentlog.Count(tokens.Get("thoughts")),
		}, tokens.Get("total"))
	}
	if r != p.LastReply() {
		return
	}
	isAllCancelled := len(message.Get("toolCalls.0").Raw) > 0
	for _, asked := range message.Get("toolCalls").ForEach {
		p.toolCall(asked, r)
		isAllCancelled = isAllCancelled && asked.Get("status").Str == "cancelled"
	}
	if isAllCancelled { // The agent then waits for the next prompt.
		p.End()
	}
}

// toolCall reads a tool's record, which is stamped when the whole batch is over.
func (p *parser) toolCall(asked gjson.Result, r *agentlog.Reply) {
	id := asked.Get("id").Str
	if !p.asked[id] {
		p.asked[strings.Clone(id)] = true
		if call := p.AskWith(id, asked.Get("name"), asked.Get("args"), r.End); call != nil {
			call.AgentType = agentlog.Name(asked.Get("args.agent_name"))
			if dialect.ToolStage(call.Name) == work.Walk { // Its default policy lets a search run unasked.
				call.Person = agentlog.SeldomAsked
			}
		}
	}
	at := agentlog.Time(asked.Get("timestamp"))
	if !isOver(asked) || at == 0 {
		return
	}
	if call := p.Answer(id, at); call != nil {
		call.Failed, call.AgentID = asked.Get("status").Str == "error", agentlog.Name(asked.Get("agentId"))
		if strings.Contains(asked.Get("result.0.functionResponse.response.error").Str, "User denied") {
			call.Person = agentlog.Declined
		}
	}
}
