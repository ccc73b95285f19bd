package dialect

import "strings"

var (
	qwenTool    = readsAny("gen_ai.tool.name", "tool.name")
	qwenStatus  = reads("error_status_code")
	qwenFigures = spellings{
		model:            readsAny("gen_ai.request.model", "qwen-code.model"),
		input:            readsAny("input_tokens"),
		output:           readsAny("output_tokens"),
		cached:           readsAny("cached_input_tokens"),
		reasoning:        readsAny("thoughts_token_count"),
		firstTokenMillis: readsAny("ttft_ms"),
		finishReason:     readsAny("finish_reason"),
	}
)

// qwenCode reads Qwen Code. Its spans have the shape of Claude Code's, but its
// input includes the cache, and a tool's steps and hooks repeat the tool's name.
func qwenCode(s *source, r *record) bool {
	kind, ok := strings.CutPrefix(s.name, "qwen-code.")
	if !ok {
		return false
	}
	switch kind {
	case "llm_request":
		modelCall(s, r, &qwenFigures)
		r.Attempt = s.count(claudeAttempt)
	case "tool":
		r.codingTool(s.text(qwenTool...))
	default:
		toolStep(kind, s, r)
	}
	readOutcome(s, r, qwenStatus)
	return true
}
