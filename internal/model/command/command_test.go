package command_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/testkit"
)

func describe(c command.Command) string {
	text := c.Name
	if c.Polls {
		text += " (polls)"
	}
	if c.Launches {
		text += " (launches)"
	}
	return strings.TrimSpace(text)
}

var lines = map[string]string{
	"cd CANARY && CI=CANARY npm run lint -- CANARY 2>&1 | tail -5":  "npm run lint",
	"go build ./CANARY && go test ./... | grep CANARY":              "go build && go test",
	"mise run test:ci CANARY":                                       "mise run test:ci",
	"bash /CANARY/build.sh CANARY":                                  "build.sh",
	`"$CANARY"/scripts/format.sh`:                                   "format.sh",
	`git -C CANARY commit -m "$(cat <<'EOF'` + "\nCANARY\nEOF\n)\"": "git commit",
	`git add . && git commit -m "CANARY, cut off`:                   "git add && git commit",
	"git CANARY":                "git",
	"make -j 4 -C CANARY test":  "make test",
	"make TOKEN=CANARY":         "make",
	"bun run ./CANARY/check.ts": "check.ts",
	"timeout 30s sudo -u CANARY uv run --with CANARY pytest -k CANARY": "pytest",
	"npx -y tsc --noEmit":                               "tsc",
	`bash -lc 'cd CANARY; cargo +nightly test'`:         "cargo test",
	"python3 -c 'print(CANARY)'":                        "python3",
	"python3 -m pytest CANARY":                          "pytest",
	"python3 - <<EOF\nCANARY\nEOF":                      "python3",
	"for f in CANARY; do gofmt -l $f; done":             "gofmt",
	"out=$(go vet CANARY); echo $out":                   "go vet",
	"cd CANARY; cat CANARY | head":                      "cat",
	"grep -r CANARY . | wc -l":                          "grep",
	"$CANARY --help":                                    "",
	"# CANARY":                                          "",
	"a; b; c; d; e":                                     "a && b && c && d && ...",
	"sleep 2 && npm test":                               "npm test",
	"sleep 5; tail -3 CANARY":                           "(polls)",
	"while pgrep CANARY; do sleep 1; done":              "(polls)",
	"sleep 60 && gh pr checks CANARY":                   "gh pr (polls)",
	"go build; npm test $((CANARY":                      "go build && npm test",
	"npm test & a\xd6":                                  "npm test (launches)",
	"make --directory CANARY":                           "make",
	"task -d CANARY lint":                               "task lint",
	"make -j 4 -s --new-flag --no-print-directory test": "make test",
	"npm run dev > CANARY &":                            "npm run dev (launches)",
	"npm run dev & sleep 3; curl CANARY":                "npm run dev (polls) (launches)",
}

func TestALineKeepsOnlyItsProgramsSubcommandsAndTasks(t *testing.T) {
	for line, want := range lines {
		if got := describe(command.OfLine(line)); got != want {
			t.Errorf("%q is %q, want %q", line, got, want)
		}
	}
}

func TestEachAgentsArgumentsAreRead(t *testing.T) {
	for _, c := range []struct{ tool, arguments, want, inner string }{
		{"Bash", `{"command":"npm run build","run_in_background":true}`, "npm run build (launches)", ""},
		{"shell", `"{\"command\":[\"bash\",\"-lc\",\"go test ./...\"]}"`, "go test", ""},
		{"exec_command", `"{\"cmd\":\"make\"}"`, "make", ""},
		{"run_commands", `{"commands":["go vet","go test"]}`, "go vet && go test", ""},
		{"exec", `"text(await tools.exec_command({\"cmd\":\"npm test\"}))"`, "npm test", ""},
		{"exec", `"await tools.mcp__docs__search({q: \"x\"})"`, "", "mcp__docs__search"},
		{"exec", `"await tools.write_stdin({session_id: 4})"`, "(polls)", ""},
		{"write_stdin", `{"session_id":4,"chars":"y"}`, "", ""},
		{"TaskOutput", `{}`, "(polls)", ""},
		{"Edit", `{"command":"secret"}`, "", ""},
	} {
		got := command.OfTool(c.tool, gjson.Parse(c.arguments))
		testkit.Equal(t, []string{describe(got.Command), got.Tool}, []string{c.want, c.inner})
	}
}

func FuzzLine(f *testing.F) {
	for line := range lines {
		f.Add(line)
	}
	f.Add(strings.Repeat("$(", 4000))
	f.Fuzz(func(t *testing.T, line string) {
		if name := command.OfLine(line).Name; strings.ContainsAny(name, "/=\"'\n$") || len(name) > 300 {
			t.Errorf("%q is named %q", line, name)
		}
	})
}
