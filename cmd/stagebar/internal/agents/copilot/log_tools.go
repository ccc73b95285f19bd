package copilot

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// tool reads the events of tools. A tool's start is written before a person is asked about it.
func (p *parser) tool(t *thread, kind string, data gjson.Result, at int64) {
	switch kind {
	case "tool.execution_start":
		if call := p.pending(data.Get("toolCallId").Str); call != nil {
			call.Began = at
		}
	case "permission.requested":
		p.logsApprovals = true
		call := p.pending(data.Get("permissionRequest.toolCallId").Str)
		if call != nil && !data.Get("resolvedByHook").Bool() {
			call.Began, call.Person = 0, agentlog.Declined // Until the answer, none of its time is its own.
			p.requests[strings.Clone(data.Get("requestId").Str)] = call
		}
	case "permission.completed":
		if call := p.requests[data.Get("requestId").Str]; call != nil {
			delete(p.requests, data.Get("requestId").Str)
			call.Began, call.Person = at, personOf(data)
		}
	case "tool.execution_complete":
		id := data.Get("toolCallId").Str
		if asker := p.askers[id]; asker != nil {
			delete(p.askers, id)
			if call := asker.Answer(id, at); call != nil {
				call.Failed, asker.reply = data.Get("success").Type == gjson.False, nil
				if asker.hook.isJustBefore("postToolUse", at) {
					call.End = max(asker.hook.from, call.Asked)
				}
			}
		}
	case "hook.start":
		p.hooks[strings.Clone(data.Get("hookInvocationId").Str)] = at
	case "hook.end":
		id := data.Get("hookInvocationId").Str
		if from := p.hooks[id]; from != 0 {
			t.hookEnded(hook{agentlog.Name(data.Get("hookType")), from, at})
		}
		delete(p.hooks, id)
	}
}

func (p *parser) pending(callID string) *agentlog.Tool {
	if asker := p.askers[callID]; asker != nil {
		return asker.Pending(callID)
	}
	return nil
}

func personOf(decision gjson.Result) agentlog.Person {
	source, kind := decision.Get("decisionSource").Str, decision.Get("result.kind").Str
	switch {
	case source != "" && source != "human_response":
		return agentlog.NotAsked
	case strings.HasPrefix(kind, "approved"):
		return agentlog.Approved
	case kind == "cancelled", kind == "denied-interactively-by-user":
		return agentlog.Declined
	}
	return agentlog.NotAsked
}

// doubtApprovals is for a log that would not show an approval, so that a tool's start is not that of its work.
func (t *thread) doubtApprovals() {
	for _, turn := range t.Turns {
		for _, call := range turn.Tools {
			call.Began, call.Person = 0, agentlog.MaybeAsked
		}
	}
}

// hook is one that has run. Those of a tool run between the tool's two stamps.
type hook struct {
	kind     string
	from, to int64
}

// isJustBefore goes by the start of the kind, since a tool that failed has a hook of its own.
func (h hook) isJustBefore(kind string, at int64) bool {
	return strings.HasPrefix(h.kind, kind) && at-h.to < agentlog.QuickestCall
}

// hookEnded leaves out what runs between turns, as at the end of a session, which keeps nobody waiting.
func (t *thread) hookEnded(h hook) {
	t.hook = h
	isOfTurn := t.IsUnderWay() || t.Turn != nil && h.kind == "agentStop"
	if !isOfTurn || !strings.Contains(h.kind, "ToolUse") && !isSoonAfter(t.Turn.End, h.from) {
		return
	}
	t.AddHook(h.kind, h.from, h.to)
	t.Prepared(h.to)
	if last := t.LastReply(); last != nil && h.kind == "preToolUse" {
		for _, call := range t.Turn.Tools[len(t.Turn.Tools)-len(last.Asked):] {
			if call.End == 0 && (call.Began == 0 || h.from-call.Began < agentlog.QuickestCall) {
				call.Asked, call.Began = h.to, h.to
			}
		}
	}
}
