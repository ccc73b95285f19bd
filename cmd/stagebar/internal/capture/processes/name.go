package processes

import (
	"slices"

	"github.com/stagebar/stagebar/internal/model/command"
)

// program is all that is kept of a command line.
type program struct {
	name string
	kind command.Kind
	// interpreter is the family of the program that runs it, if it is a script.
	interpreter string
}

// isShell is also true of a shell script.
func (p program) isShell() bool { return p.kind == command.Shell || p.interpreter == "sh" }

// identify names the program with that command line. comm is the kernel's short name for it.
func (t Traits) identify(args []string, comm string) program {
	p := command.Identify(args, comm)
	// Codex starts its tools through itself.
	if slices.Contains(t.Wrappers, p.Name) || len(args) > 0 && args[0] == "/proc/self/exe" {
		p.Kind = command.Wrapper
	}
	return program{p.Name, p.Kind, p.Interpreter}
}
