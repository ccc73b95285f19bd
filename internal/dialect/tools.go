package dialect

import (
	"strings"

	"github.com/stagebar/stagebar/internal/names"
)

// wellKnownTools are the built-in tools of coding agents that do the work of a
// stage, in lower case. Claude Code's "Read" and opencode's "read" are one row.
var wellKnownTools = map[string]names.Stage{
	"glob": names.Walk, "grep": names.Walk, "ls": names.Walk, "list": names.Walk,
	"list_dir": names.Walk, "list_directory": names.Walk, "list_files": names.Walk,
	"grep_search": names.Walk, "grep_files": names.Walk, "search_file_content": names.Walk,

	"read": names.Pack, "read_file": names.Pack, "read_many_files": names.Pack, "notebookread": names.Pack,

	"edit": names.Apply, "multiedit": names.Apply, "notebookedit": names.Apply, "edit_file": names.Apply,
	"write": names.Apply, "write_file": names.Apply,
	"replace": names.Apply, "patch": names.Apply, "apply_patch": names.Apply,

	"askuserquestion": names.Wait, "ask_user_question": names.Wait, "ask_user": names.Wait,
	"question": names.Wait, "request_user_input": names.Wait, "exitplanmode": names.Wait,
}

// ToolStage returns the stage of a coding agent's tool: walk, pack, apply or wait
// for a well-known name, and else tool.
//
// It is for spans that are known to come from a coding agent. In any other
// program, a tool called "read" may do anything.
func ToolStage(name string) names.Stage {
	if stage, ok := wellKnownTools[strings.ToLower(name)]; ok {
		return stage
	}
	return names.Tool
}
