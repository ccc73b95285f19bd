package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
)

// wellKnownTools are the built-in tools of coding agents that do the work of a
// stage, in lower case. Claude Code's "Read" and opencode's "read" are one row.
//
// The library needs them to read spans where no agent's preset or log is at hand: in the
// Collector, in a stored trace, and of a tool that was only inferred from a reply.
var wellKnownTools = map[string]work.Stage{
	"glob": work.Walk, "grep": work.Walk, "ls": work.Walk, "list": work.Walk,
	"list_dir": work.Walk, "list_directory": work.Walk, "list_files": work.Walk,
	"grep_search": work.Walk, "grep_files": work.Walk, "search_file_content": work.Walk,
	"find": work.Walk, "rg": work.Walk, "find_files": work.Walk, "search_files": work.Walk, "file_search": work.Walk,
	"search_codebase": work.Walk, "codebase_search": work.Walk, "glob_file_search": work.Walk, "directory_tree": work.Walk,

	"read": work.Pack, "read_file": work.Pack, "read_many_files": work.Pack, "notebookread": work.Pack,
	"view": work.Pack, "view_file": work.Pack, "view_image": work.Pack, "read_files": work.Pack,
	"read_text_file": work.Pack, "read_multiple_files": work.Pack, "readfile": work.Pack, "fs_read": work.Pack,

	"edit": work.Apply, "multiedit": work.Apply, "notebookedit": work.Apply, "edit_file": work.Apply,
	"write": work.Apply, "write_file": work.Apply,
	"replace": work.Apply, "patch": work.Apply, "apply_patch": work.Apply, "applypatch": work.Apply,
	"create": work.Apply, "create_file": work.Apply, "write_to_file": work.Apply, "writefile": work.Apply,
	"fs_write": work.Apply, "replace_in_file": work.Apply, "replace_string_in_file": work.Apply,
	"search_replace": work.Apply, "str_replace": work.Apply, "str_replace_editor": work.Apply, "editor": work.Apply,
	"apply_diff": work.Apply,

	"askuserquestion": work.Wait, "ask_user_question": work.Wait, "ask_user": work.Wait,
	"question": work.Wait, "request_user_input": work.Wait, "exitplanmode": work.Wait,
	"exit_plan_mode": work.Wait, "askuser": work.Wait, "ask_question": work.Wait, "ask_followup_question": work.Wait,
}

// everydayWords are those of the well-known names that any other program may use for anything.
var everydayWords = strings.Fields("list find view create replace patch question ask_question")

// ToolStage returns the stage of a coding agent's tool: walk, pack, apply or wait
// for a well-known name, and else tool.
//
// It is for spans that are known to come from a coding agent.
func ToolStage(name string) work.Stage {
	if stage, ok := wellKnownTools[strings.ToLower(name)]; ok {
		return stage
	}
	return work.Tool
}

// Tools gives the stage of each of one agent's tools whose name is not well known.
type Tools map[string]work.Stage

// Stage returns the stage of any of that agent's tools.
func (t Tools) Stage(name string) work.Stage { return cmp.Or(t[name], ToolStage(name)) }

// Rules returns the rules that write these stages on the agent's spans.
func (t Tools) Rules() (rules Rules) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		rules = append(rules, Rule{pattern: name, stage: t[name]})
	}
	return rules
}
