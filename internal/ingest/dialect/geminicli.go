package dialect

import "github.com/stagebar/stagebar/internal/model/span"

// geminiCLI reads Gemini CLI, which has operation names of its own.
func geminiCLI(s *source, r *record) bool {
	switch s.text(genOperation) {
	case "llm_call":
		modelCall(s, r, &conventionalOnly)
		r.Agent = "gemini"
		// Its output is Gemini's count of the answer, without the thoughts.
		if r.OutputTokens.Known() && !r.ReasoningTokens.Known() {
			r.Flags |= span.OmitsReasoning
		}
	case "tool_call":
		r.codingTool(s.text(genToolName))
		r.Agent = "gemini"
	case "agent_call":
		agentRole.read(s, r, &conventionalOnly)
	case "user_prompt", "system_prompt", "schedule_tool_calls":
	default:
		return false
	}
	return true
}
