package processes

import (
	"slices"
	"strings"
)

// maxComm is how much of a name the kernel keeps.
const maxComm = 15

// withoutTitle returns a command line that can be trusted for a name. A program may write
// any text over its own, as "node --title" and Perl's $0 do, and over comm as well. So the
// first word stands only if we know it, or if the executable's path bears it out.
func (t Traits) withoutTitle(args []string, comm, executable string) []string {
	if len(args) == 0 { // It is in the midst of exec or exit.
		args = []string{comm}
	}
	fileName, fileFamily := nameOf(strings.TrimSuffix(executable, " (deleted)"))
	if name, _ := nameOf(args[0]); name == fileName {
		return args
	}
	if words := strings.Fields(args[0]); len(words) > 1 {
		// In a title such as "npm run deploy", nothing but a subcommand may follow.
		_, family := nameOf(words[0])
		args = slices.Concat(words[:1], strings.Fields(subcommandOf(family, words[1:])))
	}
	name, family := nameOf(args[0])
	_, runsScripts := inlineFlags[fileFamily]
	// A link gives a program another name, which the kernel then has too.
	isLink := !runsScripts && name[:min(len(name), maxComm)] == comm
	if executable == "" || isLink || t.isWellKnown(family) {
		return args
	}
	return []string{fileName}
}

func (t Traits) isWellKnown(family string) bool {
	_, interprets := inlineFlags[family]
	return interprets || subcommands[family] != "" ||
		t.isWrapper(family) || slices.Contains(fetchers, family) || slices.Contains(t.Aliases, family)
}
