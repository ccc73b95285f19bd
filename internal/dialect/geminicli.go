package dialect

import "github.com/stagebar/stagebar/internal/names"

var geminiTools = map[string]names.Stage{
	"glob": names.Walk, "list_directory": names.Walk, "search_file_content": names.Walk, "grep_search": names.Walk,
	"read_file": names.Pack, "read_many_files": names.Pack,
	"replace": names.Apply, "write_file": names.Apply,
	"ask_user": names.Wait,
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
