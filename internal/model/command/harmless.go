package command

import (
	"slices"
	"strings"
)

var (
	// checkWords name a task or a subcommand that builds or checks a project.
	checkWords = strings.Fields("build check clippy compile lint nextest test tests typecheck type-check vet")
	// checkers do nothing else.
	checkers = strings.Fields("jest mypy pyright pytest rspec tsc vitest")
	// builders are the programs whose subcommands of those names are the project's own. "docker build" is not.
	builders = strings.Fields(`bazel bun cargo deno dotnet flutter go gradle gradlew just make mise mix mvn npm nx pnpm
		rake swift task turbo yarn`)
	// testWords and testers are those of the above that run tests.
	testWords = strings.Fields("nextest test tests")
	testers   = strings.Fields("jest pytest rspec vitest")
)

// taskWord returns the word that says what a builder's task is for: "test" of "mise run test:ci".
func taskWord(name string) string {
	words := strings.Fields(name)
	if len(words) < 2 || strings.Contains(name, "&&") || !slices.Contains(builders, words[0]) {
		return ""
	}
	word, _, _ := strings.Cut(words[len(words)-1], ":")
	return word
}

// IsHarmless reports whether a name is that of one command which only builds or checks the project.
func IsHarmless(name string) bool {
	changes := func(word string) bool { return strings.Contains(name, word) }
	if slices.ContainsFunc([]string{"fix", "deploy", "publish", "release", "update", "clean"}, changes) {
		return false
	}
	return slices.Contains(checkWords, taskWord(name)) || slices.Contains(checkers, name)
}

// IsTest reports whether a name is that of one command which runs tests.
func IsTest(name string) bool {
	return slices.Contains(testWords, taskWord(name)) || slices.Contains(testers, name)
}

// WaitsForRemote reports whether a name is that of a command whose time is mostly another machine's.
func WaitsForRemote(name string) bool {
	program, _, _ := strings.Cut(name, " ")
	return slices.Contains(strings.Fields("gh curl wget ssh scp rsync kubectl"), program) ||
		slices.Contains([]string{"git clone", "git fetch", "git pull", "git push"}, name)
}

// MayBeLaunched reports whether a harmless command is often started by another, as in "uv run pytest".
func MayBeLaunched(name string) bool { return slices.Contains(checkers, name) }
