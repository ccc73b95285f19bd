//go:build agents && linux

package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// timed returns a script that takes some seconds, and adds its own clock's milliseconds to .git/truth.
func timed(seconds string) string {
	return "#!/bin/sh\nbegan=$(date +%s%3N)\nsleep " + seconds + "\necho $(($(date +%s%3N) - began)) >> .git/truth\n"
}

// day is a piece of work whose slow part is known, and timed by itself.
type day struct {
	agent, logs string
	script      [][]toolCall
	settings    string
	// finding must lead, and name the command. Its time is that of the owner's rows in owners.csv.
	finding, command, stage string
}

func bash(input string) []toolCall { return []toolCall{{"Bash", input}} }

var days = map[string]day{
	"tests": {
		agent: "claude", logs: ".claude/projects", finding: "slow-process", command: "slow.sh", stage: "tool",
		script: [][]toolCall{bash(`{"command":"cd . && ./slow.sh CANARY | tail"}`), bash(`{"command":"./slow.sh"}`)},
	},
	"hooks": {
		agent: "claude", logs: ".claude/projects", finding: "hooks", command: "slow.sh", stage: "other",
		settings: `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./slow.sh CANARY"}]}]}}`,
	},
	"polling": {
		agent: "claude", logs: ".claude/projects", finding: "polling", command: "slow.sh",
		script: [][]toolCall{
			bash(`{"command":"./slow.sh CANARY","run_in_background":true}`),
			bash(`{"command":"sleep 1"}`), bash(`{"command":"sleep 1"}`),
		},
	},
	"codex": {
		agent: "codex", logs: ".codex/sessions", finding: "slow-process", command: "slow.sh", stage: "tool",
		script: [][]toolCall{{codexRuns("./slow.sh CANARY")}, {codexRuns("./slow.sh")}},
	},
}

// The same session gives the same answer from its log, from its spans, and through the proxy.
func TestADayLeadsWithItsSlowPartFromEverySource(t *testing.T) {
	for name, d := range days {
		for _, flags := range [][]string{{"--"}, {"--proxy", "auto", "--"}} {
			t.Run(name+strings.Join(flags, ""), func(t *testing.T) {
				a := named(d.agent)
				a.script = d.script
				if d.agent == "claude" {
					a.args = []string{"-p", prompt, "--allowedTools", "Bash"}
				}
				s := newStage(t, a)
				testkit.Must(t, os.WriteFile(filepath.Join(s.work, "slow.sh"), []byte(timed("2.5")), 0o755))
				s.write(".claude/settings.json", cmp.Or(d.settings, "{}"))
				run, _ := s.measure(append(flags, s.commandLine()...)...)
				logged := testkit.Folder{T: t, Dir: filepath.Join(s.root, "logged")}
				s.start(os.Getenv(binaryVariable), "report", filepath.Join(s.root, "home", d.logs), "--out", logged.Dir)
				for _, source := range []testkit.Folder{run, logged} {
					d.check(t, source, testkit.Read(t, s.work, ".git", "truth"))
				}
			})
		}
	}
}

func (d day) check(t *testing.T, run testkit.Folder, clock string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(run.Text("report.txt"))
		}
	}()
	testkit.Equal(t, run.Summary("[turns.count,findings.0.id]"), `[1,"`+d.finding+`"]`)
	testkit.Has(t, run.Summary("findings.0.text"), d.command)
	testkit.Lacks(t, run.Text("trace.jsonl"), "CANARY")
	if d.stage == "" {
		return
	}
	var truth, seen float64
	for line := range strings.FieldsSeq(clock) {
		truth += gjson.Parse(line).Num
	}
	for _, row := range run.Table("owners.csv").Where("stage", d.stage).Where("process", d.command) {
		seen += row.Number(t, "ms")
	}
	// The script's own clock leaves out the start of its shell, which a busy machine makes long.
	if seen < 0.9*truth || seen > 1.5*truth {
		t.Errorf("%s took %.0f ms by its own clock, and %.0f by ours", d.command, truth, seen)
	}
}

func TestASessionWithBothARunAndALogCountsOnce(t *testing.T) {
	s := newStage(t, named("claude"))
	run, _ := s.measure(append([]string{"--"}, s.commandLine()...)...)
	both := s.start(os.Getenv(binaryVariable), "report", run.Dir, filepath.Join(s.root, "home", ".claude"), "--json")
	testkit.Equal(t, gjson.Get(both, "[turns.count,wire.model_calls]").Raw, fmt.Sprintf("[1,%d]", s.model.count()))
}
