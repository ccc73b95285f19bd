package dialect

import (
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
)

// wellKnownTools are the built-in tools of coding agents that do the work of a
// stage, in lower case. Claude Code's "Read" and opencode's "read" are one row.
var wellKnownTools = map[string]work.Stage{
	"glob": work.Walk, "grep": work.Walk, "ls": work.Walk, "list": work.Walk,
	"list_dir": work.Walk, "list_directory": work.Walk, "list_files": work.Walk,
	"grep_search": work.Walk, "grep_files": work.Walk, "search_file_content": work.Walk,

	"read": work.Pack, "read_file": work.Pack, "read_many_files": work.Pack, "notebookread": work.Pack,

	"edit": work.Apply, "multiedit": work.Apply, "notebookedit": work.Apply, "edit_file": work.Apply,
	"write": work.Apply, "write_file": work.Apply,
	"replace": work.Apply, "patch": work.Apply, "apply_patch": work.Apply,

	"askuserquestion": work.Wait, "ask_user_question": work.Wait, "ask_user": work.Wait,
	"question": work.Wait, "request_user_input": work.Wait, "exitplanmode": work.Wait,
}

// ToolStage returns the stage of a coding agent's tool: walk, pack, apply or wait
// for a well-known name, and else tool.
//
// It is for spans that are known to come from a coding agent. In any other
// program, a tool called "read" may do anything.
func ToolStage(name string) work.Stage {
	if stage, ok := wellKnownTools[strings.ToLower(name)]; ok {
		return stage
	}
	return work.Tool
}
