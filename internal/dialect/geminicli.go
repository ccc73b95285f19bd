package dialect

import "github.com/stagebar/stagebar/internal/conv"

var geminiTools = map[string]conv.Stage{
	"glob": conv.Walk, "list_directory": conv.Walk, "search_file_content": conv.Walk, "grep_search": conv.Walk,
	"read_file": conv.Pack, "read_many_files": conv.Pack,
	"replace": conv.Apply, "write_file": conv.Apply,
	"ask_user": conv.Wait,
}

// geminiCLI reads Gemini CLI, which has operation names of its own.
func geminiCLI(s *source, r *record) bool {
	switch s.text(genOperation) {
	case "llm_call":
		genAIModel(s, r)
	case "tool_call":
		r.tool(s.text(genToolName), geminiTools)
	default:
		return false
	}
	return true
}
