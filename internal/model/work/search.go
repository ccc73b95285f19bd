package work

import (
	"slices"
	"strings"
)

// A search is work whose time grows with the working tree, so a large folder may be why it
// is slow. A run looks for such folders after a long search, and the findings then name them.

var (
	searchPrograms = []string{"git", "rg", "grep", "ugrep", "ag", "find", "bfs", "fd", "tree", "du"}
	// These subcommands of git mostly wait for the network, or for hooks.
	notSearches = []string{"git clone", "git fetch", "git pull", "git push", "git commit"}
)

// IsSearchProgram reports whether a process, named as in "rg" or "git status", is a search.
func IsSearchProgram(process string) bool {
	program, _, _ := strings.Cut(process, " ")
	return !strings.Contains(process, "&&") && slices.Contains(searchPrograms, program) &&
		!slices.Contains(notSearches, process)
}

// IsSearchTool reports whether a tool of this stage is a search. A name would not tell:
// WebSearch and list_issues never touch the working tree.
func IsSearchTool(stage Stage) bool { return stage == Walk }
