package processes

import (
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/command"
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
	fileName, fileFamily := command.NameOf(strings.TrimSuffix(executable, " (deleted)"))
	if name, _ := command.NameOf(args[0]); name == fileName {
		return args
	}
	if words := strings.Fields(args[0]); len(words) > 1 {
		// In a title such as "npm run deploy", nothing but a subcommand and a task may follow.
		_, family := command.NameOf(words[0])
		args = slices.Concat(words[:1], command.Subcommand(family, words[1:]))
	}
	name, family := command.NameOf(args[0])
	// A link gives a program another name, which the kernel then has too.
	isLink := !command.IsInterpreter(fileFamily) && name[:min(len(name), maxComm)] == comm
	if executable == "" || isLink || t.isWellKnown(family) {
		return args
	}
	return []string{fileName}
}

func (t Traits) isWellKnown(family string) bool {
	return command.IsWellKnown(family) || slices.Contains(t.Wrappers, family) || slices.Contains(t.Aliases, family)
}
