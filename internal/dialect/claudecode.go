package dialect

import (
	"cmp"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

var (
	claudeTool          = reads("tool_name")
	claudeModel         = reads("model")
	claudeInput         = reads("input_tokens")
	claudeOutput        = reads("output_tokens")
	claudeCacheRead     = reads("cache_read_tokens")
	claudeCacheCreation = reads("cache_creation_tokens")
	claudeFirstToken    = reads("ttft_ms")
	claudeAttempt       = reads("attempt")
	claudeSuccess       = reads("success")
	claudeStatus        = reads("status_code")
)

var claudeTools = map[string]names.Stage{
	"Glob": names.Walk, "Grep": names.Walk, "LS": names.Walk,
	"Read": names.Pack, "NotebookRead": names.Pack,
	"Edit": names.Apply, "MultiEdit": names.Apply, "Write": names.Apply, "NotebookEdit": names.Apply,
	"AskUserQuestion": names.Wait,
}

// claudeCode reads Claude Code's trace beta.
func claudeCode(s *source, r *record) bool {
	kind, ok := strings.CutPrefix(s.name, "claude_code.")
	if !ok {
		return false
	}
	switch kind {
	case "llm_request":
		genAIModel(s, r)
		r.Model = cmp.Or(r.Model, s.text(claudeModel))
		if s.has(claudeInput) {
			r.InputTokens = s.count(claudeInput).Plus(s.count(claudeCacheRead)).Plus(s.count(claudeCacheCreation))
		}
		r.OutputTokens = s.count(claudeOutput).Or(r.OutputTokens)
		r.Attempt = s.count(claudeAttempt)
		if r.Phases[names.FirstToken] = s.millis(claudeFirstToken); s.has(claudeFirstToken) {
			r.streamed(true)
		}
	case "tool":
		r.tool(s.text(claudeTool), claudeTools)
	case "tool.execution":
		r.Flags |= span.FailsParent
	case "tool.blocked_on_user":
		r.Stage = names.Wait
	}
	if s.text(claudeSuccess) == "false" {
		r.Flags |= span.Failed
		r.Error = s.count(claudeStatus).String()
	}
	return true
}
