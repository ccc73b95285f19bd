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
