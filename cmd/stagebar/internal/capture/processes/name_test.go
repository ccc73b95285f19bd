package processes

import (
	"path"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/testkit"
)

var traits = Traits{
	HookVariables: []string{"AGENT_HOOK"}, Wrappers: []string{"agent-sandbox"}, Aliases: []string{"rg", "exe"},
}

// named identifies a command line whose arguments are parted by "|".
func named(line string) program {
	args := strings.Split(line, "|")
	return traits.identify(traits.withoutTitle(args, "", args[0]), path.Base(args[0]))
}

func TestANameHasNoArgumentButASubcommandOrAScript(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/git|-c|a=b|--git-dir|/x|add|SECRET":      "git add",
		"git|-C|add|--no-pager|status":                     "git status",
		"git|SECRET|add":                                   "git",
		"go|test|./SECRET":                                 "go test",
		"cargo|+nightly|build":                             "cargo build",
		"make|test|SECRET":                                 "make test",
		"/bin/sh|./test.sh|SECRET":                         "test.sh",
		"bash|-e|-o|pipefail|ci/check.sh":                  "check.sh",
		"/bin/sh|/my files/run tests.sh":                   "run tests.sh",
		"node|/usr/bin/npm|run|lint|SECRET":                "npm run lint",
		"node|--require|SECRET.js|--no-warnings|main.js":   "main.js",
		"node|--title|SECRET|node_modules/.bin/jest":       "jest",
		"node|-e|code|SECRET.js":                           "node",
		"node|--eval=code|SECRET.js":                       "node",
		"python3.12|-u|-m|pytest|SECRET":                   "pytest",
		"python3|-m|pip|install|SECRET":                    "pip install",
		"python3|-mhttp.server|SECRET":                     "python3",
		"python3|-|SECRET":                                 "python3",
		"python3|-c|code|SECRET":                           "python3",
		"perl|-pi|-e|code|SECRET.pl":                       "perl",
		"bun|SECRET":                                       "bun",
		"bun|test":                                         "bun test",
		"/Applications/My Editor/Editor Helper|--SECRET=x": "Editor Helper",
	} {
		if got := named(line); got.name != want || got.kind != command.Worker {
			t.Errorf("%s is %+v, want %s", line, got, want)
		}
	}
}

func TestATitleIsNoName(t *testing.T) {
	for _, c := range []struct{ line, comm, executable, want string }{
		{"SECRET", "SECRET", "/bin/node", "node"},
		{"SECRET a/b", "SECRET a/b", "/bin/perl5.36", "perl5.36"},
		{"node SECRET", "node SECRET", "/bin/node", "node"},
		{"npm run a/SECRET", "npm run a/SECRE", "/bin/node", "npm run"},
		{"SECRET|1", "sleep", "/bin/sleep", "sleep"},
		{"postgres: SECRET db", "postgres", "/bin/postgres (deleted)", "postgres"},
		{"rg|SECRET", "claude", "/bin/claude.exe", "rg"},
		{"awk|SECRET", "awk", "/bin/mawk", "awk"},
		{"/bin/sh|./test.sh", "test.sh", "/bin/dash", "test.sh"},
	} {
		args := traits.withoutTitle(strings.Split(c.line, "|"), c.comm, c.executable)
		testkit.Equal(t, traits.identify(args, c.comm).name, c.want)
	}
	testkit.Equal(t, traits.withoutTitle(nil, "git", ""), []string{"git"})
}

func TestShellsAndLaunchersAreKnown(t *testing.T) {
	for line, want := range map[string]command.Kind{
		"/bin/bash|-lc|./SECRET.sh": command.Shell, "-zsh": command.Shell, "sh|-s|SECRET": command.Shell,
		"env|A=b|x":   command.Wrapper,
		"timeout|5|x": command.Wrapper, "bash|/h/.pyenv/shims/python3|x.py": command.Wrapper,
		"bash|/h/libexec/pyenv|exec|x": command.Wrapper,
		"/proc/self/exe|x":             command.Wrapper, "agent-sandbox|x": command.Wrapper,
		"node|/usr/bin/npx|x": command.Fetcher, "npm|exec|SECRET": command.Fetcher, "uv|run|x": command.Fetcher,
	} {
		testkit.Equal(t, named(line).kind, want)
		testkit.Lacks(t, named(line).name, "SECRET")
	}
}

func TestARelaunchHasTheSameArguments(t *testing.T) {
	same := func(parent, child string) bool {
		return sameCommand(named(parent), named(child), strings.Split(parent, "|"), strings.Split(child, "|"))
	}
	testkit.Equal(t, []bool{
		same("node|/bin/codex.js|exec|x", "/vendor/codex|exec|x"),
		same("node|/bin/gemini|-p|x", "node|--max-old-space-size=9|/bin/gemini|-p|x"),
		same("agent|work", "agent|serve"),
	}, []bool{true, true, false})
}

func FuzzIdentify(f *testing.F) {
	f.Add("node|--x|/usr/bin/npm|run", "node")
	f.Add("a b/c", "a b")
	f.Fuzz(func(t *testing.T, line, comm string) {
		args := traits.withoutTitle(strings.Split(line, "|"), comm, "/bin/node")
		if p := traits.identify(args, comm); len(p.name) > 100 {
			t.Errorf("the name is %d bytes long", len(p.name))
		}
	})
}
