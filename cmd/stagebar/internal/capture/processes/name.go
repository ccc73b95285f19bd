package processes

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A kind says whether a program does work of its own, or only starts others.
type kind uint8

const (
	worker  kind = iota
	shell        // it runs a command line, or what is typed into it
	wrapper      // it runs one program in some way, as env and timeout do
	fetcher      // a wrapper that may first install the program, as npx does
)

// program is all that is kept of a command line.
type program struct {
	name string
	kind kind
	// interpreter is the family of the program that runs it, if it is a script.
	interpreter string
}

// isShell is also true of a shell script.
func (p program) isShell() bool { return p.kind == shell || p.interpreter == "sh" }

// maxName bounds a name, since a process can call itself anything.
const maxName = 64

var (
	shells   = strings.Fields("sh bash dash zsh ksh ash fish csh tcsh")
	fetchers = strings.Fields("npx pnpx bunx uvx")
	wrappers = strings.Fields(`env nice nohup timeout time stdbuf setsid sudo doas ionice taskset chrt flock xargs
		unshare bwrap tini dumb-init cross-env
		pyenv pyenv-exec rbenv rbenv-exec nodenv nodenv-exec goenv goenv-exec asdf mise volta-shim`)
	// These are fetchers under one subcommand, and do work of their own under the others.
	fetchingSubcommands = []string{
		"npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x",
		"uv run", "poetry run", "pipx run", "bundle exec",
	}
)

// subcommands lists what may follow a program in a name. Anything else in that place,
// such as an alias or a script of the project, is an argument like any other.
var subcommands = map[string]string{
	"git": `add am apply archive bisect blame branch cat-file check-attr check-ignore checkout checkout-index cherry-pick
		clean clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree fetch
		for-each-ref fsck gc grep hash-object init lfs log ls-files ls-remote ls-tree maintenance merge merge-base mv
		pull push read-tree rebase reflog remote repack reset restore rev-list rev-parse revert rm shortlog show
		show-ref stash status submodule switch symbolic-ref tag update-index update-ref worktree write-tree`,
	"go":        "build doc env fmt generate get install list mod run test tool vet work",
	"cargo":     "add bench build check clippy doc fetch fmt install metadata nextest run test update",
	"npm":       "audit ci exec install ls outdated pack publish root run start test update view",
	"pnpm":      "add build dlx exec install lint run start test update",
	"yarn":      "add build dlx exec install lint run start test",
	"bun":       "add build install run test x",
	"deno":      "check fmt install lint run task test",
	"pip":       "download freeze install list show uninstall",
	"uv":        "add lock pip run sync tool venv",
	"poetry":    "add install lock run",
	"pipx":      "install run",
	"bundle":    "exec install",
	"docker":    "build compose exec images logs ps pull push run",
	"kubectl":   "apply describe exec get logs",
	"gh":        "api auth issue pr repo run",
	"dotnet":    "build publish restore run test",
	"mvn":       "clean compile install package test verify",
	"gradle":    "assemble build check test",
	"terraform": "apply init plan validate",
}

// valueFlags take the next argument, which could otherwise pass for a subcommand
// or a script: "git -C add status", "node --require setup.js main.js".
var valueFlags = strings.Fields(`-C -c --git-dir --work-tree --namespace --prefix --cwd --dir --filter --project
	-r --require --import --loader --env-file --preload --rcfile --init-file -o -O -W -X -I`)

var (
	// An interpreter's name may end in its version, as python3.12 does.
	versioned = regexp.MustCompile(`^(python|pip|ruby|perl|php|lua|node)(js|[\d.]*)$`)
	// inlineFlags has, for each interpreter, the short flags that give it code to run
	// and no script. They may stand in a cluster: "bash -lc", "perl -pe".
	inlineFlags = map[string]string{
		"sh": "cs", "python": "c", "node": "ep", "bun": "ep", "deno": "", "ruby": "e", "perl": "eE", "php": "r", "lua": "e",
	}
	scriptSuffixes = strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .php .lua")
	moduleName     = regexp.MustCompile(`^[\w.]+$`)
)

// identify names the program with that command line. comm is the kernel's short
// name for it, which for a script that was run directly is the script's.
func (t Traits) identify(args []string, comm string) program {
	if len(args) == 0 || args[0] == "" {
		return program{kind: wrapper} // There is nothing to call it by.
	}
	name, family := nameOf(args[0])
	subcommand := subcommandOf(family, args[1:])
	if subcommand != "" {
		name = family + " " + subcommand
	} else if script := scriptOf(family, args[1:], comm); script != nil {
		if path.Base(path.Dir(script[0])) == "shims" { // A version manager's stand-in for the real program.
			return program{name: name, kind: wrapper}
		}
		// The script may itself be well known: "node /usr/bin/npm test".
		p := t.identify(script, path.Base(script[0]))
		p.interpreter = family
		return p
	}
	p := program{name: strings.ToValidUTF8(name[:min(len(name), maxName)], "")}
	switch {
	case family == "sh":
		p.kind = shell
	case t.isWrapper(name), args[0] == "/proc/self/exe": // Codex starts its tools through itself.
		p.kind = wrapper
	case slices.Contains(fetchers, name), slices.Contains(fetchingSubcommands, name):
		p.kind = fetcher
	}
	return p
}

// nameOf returns a program's name, and the one that it shares with its other versions.
func nameOf(file string) (name, family string) {
	name = strings.TrimSuffix(strings.TrimPrefix(path.Base(file), "-"), ".exe") // A login shell is "-bash".
	if slices.Contains(shells, name) {
		return name, "sh"
	}
	return name, versioned.ReplaceAllString(name, "$1")
}

func subcommandOf(family string, args []string) string {
	known := strings.Fields(subcommands[family])
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains(valueFlags, arg):
			i++
		case slices.Contains(known, arg):
			return arg
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"): // "cargo +nightly test"
			return ""
		}
	}
	return ""
}

// scriptOf returns an interpreter's script with the arguments that follow it, or nil.
func scriptOf(family string, args []string, comm string) []string {
	inline, interprets := inlineFlags[family]
	if !interprets {
		return nil
	}
	// After a flag that we do not know, an argument may be that flag's value. bun and
	// deno also take the name of one of the project's tasks.
	doubtful := family == "bun" || family == "deno"
	for i := 0; i < len(args); i++ {
		arg := args[i]
		isLong := strings.HasPrefix(arg, "--")
		isShort := strings.HasPrefix(arg, "-") && !isLong
		switch {
		case arg == "", arg == "-", arg == "--eval", arg == "--print", arg == "--command",
			strings.HasPrefix(arg, "--eval="), isShort && strings.ContainsAny(arg, inline):
			return nil
		case family == "python" && arg == "-m":
			if i+1 < len(args) && moduleName.MatchString(args[i+1]) {
				return args[i+1:]
			}
			return nil
		case slices.Contains(valueFlags, arg):
			i++
		case isLong, isShort:
			doubtful = !strings.Contains(arg, "=")
		case !doubtful, looksLikeScript(arg, comm):
			return args[i:]
		}
	}
	return nil
}

func looksLikeScript(arg, comm string) bool {
	folder := path.Base(path.Dir(arg))
	return slices.Contains(scriptSuffixes, path.Ext(arg)) || folder == "bin" || folder == ".bin" || path.Base(arg) == comm
}
