package command

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Kind says whether a program does work of its own, or only starts others.
type Kind uint8

// The kinds of program.
const (
	Worker  Kind = iota
	Shell        // it runs a command line, or what is typed into it
	Wrapper      // it runs one program in some way, as env and timeout do
	Fetcher      // a wrapper that may first install the program, as npx does
)

// Program is all that is kept of an argument list.
type Program struct {
	Name string
	Kind Kind
	// Interpreter is the family of the program that runs it, if it is a script.
	Interpreter string
}

// maxName bounds a name, since a process can call itself anything.
const maxName = 64

var (
	shells   = strings.Fields("sh bash dash zsh ksh ash fish csh tcsh")
	fetchers = strings.Fields("npx pnpx bunx uvx")
	wrappers = strings.Fields(`env nice nohup timeout gtimeout time stdbuf setsid sudo doas ionice taskset chrt flock xargs
		unshare bwrap tini dumb-init cross-env command exec
		pyenv pyenv-exec rbenv rbenv-exec nodenv nodenv-exec goenv goenv-exec asdf mise volta-shim`)
	// These are fetchers under one subcommand, and do work of their own under the others.
	fetchingSubcommands = []string{
		"npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x",
		"uv run", "poetry run", "pipx run", "bundle exec", "mise exec", "mise x",
	}
	// An interpreter's name may end in its version, as python3.12 does.
	versioned = regexp.MustCompile(`^(python|pip|ruby|perl|php|lua|node)(js|[\d.]*)$`)
)

// Identify names the program with that argument list. comm is the kernel's short name for
// a process, which for a script that was run directly is the script's. It may be empty.
func Identify(args []string, comm string) Program {
	if len(args) == 0 || args[0] == "" {
		return Program{Kind: Wrapper} // There is nothing to call it by.
	}
	name, family := NameOf(args[0])
	words, script := Subcommand(family, args[1:]), scriptOf(family, args[1:], comm)
	// "bun run check.ts" runs a script, and "bun test a.test.ts" does not.
	if len(words) > 0 && (script == nil || !slices.Equal(words, []string{"run"})) {
		name = family + " " + strings.Join(words, " ")
	} else if script != nil {
		if path.Base(path.Dir(script[0])) == "shims" { // A version manager's stand-in for the real program.
			return Program{Name: name, Kind: Wrapper}
		}
		// The script may itself be well known: "node /usr/bin/npm test".
		p := Identify(script, path.Base(script[0]))
		p.Interpreter = family
		return p
	}
	p := Program{Name: strings.ToValidUTF8(name[:min(len(name), maxName)], "")}
	switch {
	case family == "sh":
		p.Kind = Shell
	case slices.Contains(wrappers, name):
		p.Kind = Wrapper
	case slices.Contains(fetchers, name), slices.Contains(fetchingSubcommands, name):
		p.Kind = Fetcher
	}
	return p
}

// NameOf returns a program's name, and the one that it shares with its other versions.
func NameOf(file string) (name, family string) {
	file = file[strings.LastIndexByte(file, '\\')+1:]
	name = strings.TrimSuffix(strings.TrimPrefix(path.Base(file), "-"), ".exe") // A login shell is "-bash".
	if slices.Contains(shells, name) {
		return name, "sh"
	}
	return name, versioned.ReplaceAllString(name, "$1")
}

// IsWellKnown reports whether this package knows a family of programs.
func IsWellKnown(family string) bool {
	return IsInterpreter(family) || subcommands[family] != nil || slices.Contains(taskRunners, family) ||
		slices.Contains(wrappers, family) || slices.Contains(fetchers, family)
}
