package command

import (
	"regexp"
	"slices"
	"strings"
)

// subcommands lists what may follow a program in a name. Anything else in that place,
// such as an alias, is an argument like any other.
var subcommands = splitEach(map[string]string{
	"git": `add am apply archive bisect blame branch cat-file check-attr check-ignore checkout checkout-index cherry-pick
		clean clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree fetch
		for-each-ref fsck gc grep hash-object init lfs log ls-files ls-remote ls-tree maintenance merge merge-base mv
		pull push read-tree rebase reflog remote repack reset restore rev-list rev-parse revert rm shortlog show
		show-ref stash status submodule switch symbolic-ref tag update-index update-ref worktree write-tree`,
	"go":            "build doc env fmt generate get install list mod run test tool vet work",
	"cargo":         "add bench build check clippy doc fetch fmt install metadata nextest run test update",
	"npm":           "audit ci exec install ls outdated pack publish root run start test update view",
	"pnpm":          "add build dlx exec install lint run start test update",
	"yarn":          "add build dlx exec install lint run start test",
	"bun":           "add build install run test x",
	"deno":          "check fmt install lint run task test",
	"pip":           "download freeze install list show uninstall",
	"uv":            "add lock pip run sync tool venv",
	"poetry":        "add install lock run",
	"pipx":          "install run",
	"bundle":        "exec install",
	"docker":        "build compose exec images logs ps pull push run",
	"kubectl":       "apply describe exec get logs",
	"gh":            "api auth issue pr repo run",
	"dotnet":        "build publish restore run test",
	"mvn":           "clean compile install package test verify",
	"gradle":        "assemble build check test",
	"terraform":     "apply init plan validate",
	"mise":          "exec install run trust use x",
	"mix":           "compile credo deps.get dialyzer format test",
	"swift":         "build run test",
	"flutter":       "analyze build pub run test",
	"turbo":         "run",
	"nx":            "affected run",
	"composer":      "install run update",
	"bazel":         "build query run test",
	"brew":          "install upgrade",
	"ruff":          "check format",
	"playwright":    "install test",
	"golangci-lint": "fmt run",
})

func splitEach(lists map[string]string) map[string][]string {
	split := map[string][]string{}
	for family, list := range lists {
		split[family] = strings.Fields(list)
	}
	return split
}

// taskRunners are followed by the name of one of the project's tasks.
var taskRunners = []string{
	"npm run", "pnpm run", "yarn run", "bun run", "deno task", "mise run", "turbo run", "nx run", "composer run",
	"make", "just", "task", "rake", "gradlew", "pnpm", "yarn",
}

// taskName is no path, assignment or script.
var taskName = regexp.MustCompile(`^[A-Za-z][\w:-]{0,39}$`)

// valueFlags take the next argument, which could otherwise pass for a subcommand
// or a script: "git -C add status", "node --require setup.js main.js".
var valueFlags = strings.Fields(`-C -c --git-dir --work-tree --namespace --prefix --cwd --dir --filter --project
	-f --file -w --workspace -F -r --require --import --loader --env-file --preload --rcfile --init-file -o -O -W -X -I`)

// Subcommand returns the words of a program's arguments that belong to its name: a
// well-known subcommand, a task, or both.
func Subcommand(family string, args []string) (words []string) {
	runner := family
	if word, rest := firstOperand(args); slices.Contains(subcommands[family], word) {
		words, runner, args = []string{word}, family+" "+word, rest
	}
	if slices.Contains(taskRunners, runner) {
		if task := taskIn(args); taskName.MatchString(task) {
			words = append(words, task)
		}
	}
	return words
}

// loneFlag matches the flags of task runners that are known to take no next argument.
var loneFlag = regexp.MustCompile(
	`=|^--no-|^-j\d*$|^-[sqkBnv]$|^--(silent|quiet|verbose|force|if-present|parallel|recursive|offline|keep-going)$`)

// taskIn is firstOperand for a word that no list vouches for. What follows an unknown flag may be its
// value, such as a folder's name, and is passed over.
func taskIn(args []string) string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case isNumber(arg), loneFlag.MatchString(arg) && arg[0] == '-':
		case !strings.HasPrefix(arg, "-"):
			return arg
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			i++
		}
	}
	return ""
}

// firstOperand returns the first argument that is neither a flag nor a flag's value, and those after it.
func firstOperand(args []string) (operand string, rest []string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case slices.Contains(valueFlags, arg):
			i++
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") && !isNumber(arg): // "cargo +nightly test"
			return arg, args[i+1:]
		}
	}
	return "", nil
}

// isNumber is also true of a length of time, such as "30s".
func isNumber(arg string) bool { return arg != "" && arg[0] >= '0' && arg[0] <= '9' }
