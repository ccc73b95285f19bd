package dialect

import (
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

// codingTool makes the span a call of a coding agent's tool, whose name may show
// that it does the work of another stage.
func (r *record) codingTool(name string) {
	r.tool(name)
	r.Stage = ToolStage(name)
}
