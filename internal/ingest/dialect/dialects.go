package dialect

import (
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// dialects are tried in order until one reports that it knows the span. It may
// know it as no call at all. The conventions come last, since other producers
// borrow their attributes for spans that are no calls.
var dialects = []func(*source, *record) bool{
	claudeCode,
	qwenCode,
	codex,
	geminiCLI,
	copilot,
	opencode,
	aiSDK,
	byVocabulary,
	adk,
	genAI,
}

// record is a span's compact form while the dialects fill it in.
type record struct {
	span.Span
	flatDetail
}

// tool makes the span a tool call. Without a name, it keeps the span's own.
func (r *record) tool(name string) {
	r.Kind, r.Stage = work.ToolCall, work.Tool
	if name != "" {
		r.Name = name
	}
}

// anyTool makes the span a tool call of a program that may be no coding agent.
func (r *record) anyTool(name string) {
	r.tool(name)
	if !slices.Contains(everydayWords, strings.ToLower(r.Name)) {
		r.Stage = ToolStage(r.Name)
	}
}

// codingTool makes the span a call of a coding agent's tool, whose name may show
// that it does the work of another stage.
func (r *record) codingTool(name string) {
	r.tool(name)
	r.Stage = ToolStage(name)
	if command.IsPollTool(name) {
		r.Flags |= span.Polls
	}
}

// ownedBy makes the span an approval, a hook, a wait for background work or a sleep.
func (r *record) ownedBy(owner string) {
	r.Name, r.Stage, r.Kind = owner, work.StageOfOwner(owner), work.NoCall
	if owner == work.OwnerBackground {
		r.Flags |= span.Polls
	}
}
