package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// session writes a made-up log of Claude Code. Each turn has a model call of a second for each 100 tokens at that
// speed, a test, and an answer.
type session struct {
	id, folder, version string
	ago, test           time.Duration
	turns, speed        int
}

func (s session) log() string {
	var text strings.Builder
	at := time.Now().Add(-s.ago)
	line := func(after time.Duration, fields string) {
		at = at.Add(after)
		fmt.Fprintf(&text, `{"sessionId":%q,"cwd":%q,"version":%q,"timestamp":%q,%s}`+"\n",
			s.id, s.folder, s.version, at.UTC().Format(time.RFC3339Nano), fields)
	}
	reply := func(block string) {
		line(time.Second*400/time.Duration(cmp.Or(s.speed, 100)), fmt.Sprintf(`"type":"assistant","message":{"id":"%s%d",`+
			`"model":"claude-opus-4-7","content":[%s],"usage":{"input_tokens":10000,"output_tokens":400}}`, s.id, text.Len(),
			block))
	}
	for range s.turns {
		line(time.Minute, `"type":"user","permissionMode":"bypassPermissions","message":{"content":"CANARY"}`)
		reply(`{"type":"tool_use","id":"t","name":"Bash","input":{"command":"npm test","timeout":600000}}`)
		if s.test < 0 { // It is still running.
			break
		}
		line(s.test, `"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}`)
		reply(`{"type":"text","text":"CANARY"}`)
	}
	fmt.Fprintf(&text, `{"type":"ai-title","sessionId":%q,"aiTitle":"TITLE of %[1]s"}`+"\n", s.id)
	return text.String()
}

// withSessions returns a shell whose home has those logs, and no other agent's.
func withSessions(t *testing.T, sessions ...session) shell {
	s := newShell(t)
	for _, one := range sessions {
		testkit.Write(t, s.dir, ".claude/projects/p/"+one.id+".jsonl", one.log())
	}
	return s.withOnlyItsLogs()
}

// withOnlyItsLogs makes the shell's folder its home, and takes away the variables that move an agent's logs elsewhere.
func (s shell) withOnlyItsLogs() shell {
	s = s.with("HOME="+s.dir, "USERPROFILE="+s.dir, "TZ=UTC")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if regexp.MustCompile(`^(CLAUDE|CODEX|XDG|GEMINI|QWEN|PI|COPILOT|CLINE|OPENCODE|KILO)_|^APPDATA$`).MatchString(name) {
			s = s.with(name + "=")
		}
	}
	return s
}

const day = 24 * time.Hour

func aWeek(t *testing.T) shell {
	return withSessions(t,
		session{id: "53ea-one", folder: "/src/shop", ago: 2 * day, turns: 4, test: 2 * time.Minute},
		session{id: "53eb-two", folder: "/src/shop/.claude/worktrees/fix", ago: 2 * day, turns: 1, test: 3 * time.Minute},
		session{id: "77aa-three", folder: "/src/blog", ago: day, turns: 900, test: time.Second},
		session{id: "99bb-old", folder: "/src/old", ago: 20 * day, turns: 1, test: time.Second})
}

func TestReportWithNoArgumentIsTheWeekOnOneScreen(t *testing.T) {
	t.Parallel()
	s := aWeek(t)
	text := s.ok("report")
	testkit.Has(t, text, "3 sessions in 2 projects", "at work 2h27m", "$109", "In shop: npm test owns 11m", "CLAUDE.md",
		"3m08s", "shop turn 1 npm test", "claude --resume 53eb-two")
	testkit.Lacks(t, text, "CANARY", "TITLE", "idle")
	if fits(t, text, 80); strings.Count(text, "\n") > 34 {
		t.Errorf("it takes more than one screen:\n%s", text)
	}
	// The first two sessions overlap, and each counts whole.
	testkit.Equal(t, s.json("[active_ms,wire.cost_usd,sessions,findings.0.project]", "report"), `[8800000,108.6,3,"shop"]`)
	testkit.Equal(t, s.json("sessions", "report", "--since", "1mo"), "4")
	testkit.Has(t, s.ok("report", "--titles"), `"TITLE of 53eb-two"`)
}

func TestGroupsAddUpToTheWhole(t *testing.T) {
	t.Parallel()
	s := aWeek(t)
	for _, by := range []string{"day", "week", "project", "session", "agent", "version", "model"} {
		var turns, active, cost float64
		for _, g := range gjson.Parse(s.json("groups", "report", "--by", by)).Array() {
			turns, active, cost = turns+g.Get("turns").Num, active+g.Get("active_ms").Num, cost+g.Get("cost_usd").Num
		}
		testkit.Equal(t, fmt.Sprintf("%s %.0f %.0f %.2f", by, turns, active, cost), by+" 905 8800000 108.60")
		fits(t, s.ok("report", "--by", by), 80)
	}
	testkit.Has(t, s.ok("report", "--by", "project"), "blog 900 2h15m $108 ############", "shop 5 11m40s $0.60 #...")
}

func TestChoosingAProjectASessionAndATurn(t *testing.T) {
	t.Parallel()
	s := aWeek(t)
	testkit.Equal(t, s.json("turns.count", "report", "--project", "Shop"), "5")
	testkit.Equal(t, s.json("turns.count", "report", "--session", "99"), "1") // though it is older than a week
	testkit.Equal(t, s.json("active_ms", "report", "--session", "53ea", "--turn", "3"), "128000")
	s.refuses(1, "53ea-one and 53eb-two", "report", "--session", "53")
	s.refuses(1, "there are blog and shop", "report", "--project", "shoe")
	s.refuses(1, "choose one with --session", "report", "--turn", "1")

	s.ok("report", "--project", "shop", "--titles", "--out", "run")
	run := s.run("run")
	testkit.Equal(t, run.Table("turns.csv").Where("session", "53eb-two").Column("cost_usd"), []string{"0.12"})
	run.Table("sessions.csv").Where("session", "53ea-one").Only(t).
		Want(t, "agent", "claude", "project", "shop", "turns", "4", "active_ms", "512000.000", "cost_usd", "0.48")
	testkit.Lacks(t, run.Text("report.txt")+run.Text("trace.jsonl")+run.Text("summary.json"), "TITLE", "/src")
	testkit.Equal(t, s.json("groups", "report", "run", "--by", "session"),
		s.json("groups", "report", "--project", "shop", "--by", "session"))

	collector := testkit.NewCollector(t)
	s.ok("push", "run", "--otlp", collector.URL)
	testkit.Has(t, collector.Text(), "npm test")
	testkit.Lacks(t, collector.Text(), "shop")
}

func TestAWorktreeAndASubfolderAreOfTheirRepository(t *testing.T) {
	t.Parallel()
	root := testkit.Write(t, t.TempDir(), "shop/.git/HEAD", "", "shop/api/a", "",
		"hotfix/.git", "gitdir: ../shop/.git/worktrees/hotfix\n")
	s := withSessions(t, session{id: "a", folder: filepath.Join(root, "shop", "api"), ago: day, turns: 1},
		session{id: "b", folder: filepath.Join(root, "hotfix"), ago: day, turns: 1})
	testkit.Equal(t, s.json("groups.#.key", "report", "--by", "project"), `["shop"]`)
}

func TestDidTheUpdateSlowIt(t *testing.T) {
	t.Parallel()
	var sessions []session
	for i := range 24 {
		sessions = append(sessions, session{
			id: fmt.Sprint("s", i), version: []string{"2.1.9", "2.1.10", "2.2.0"}[i/8], ago: day, turns: 1,
			speed: []int{100, 101, 60}[i/8] + i%8*3,
		})
	}
	s := withSessions(t, sessions...)
	testkit.Has(t, s.ok("report", "--by", "version"), "noise: from 2.1.10 to 2.2.0, tokens a second went from 110 to 69.")
	testkit.Equal(t, s.json("changes.#.beyond_noise", "report", "--by", "version"), "[false,true]")
}

func TestWithNoLogItSaysWhereItLooked(t *testing.T) {
	t.Parallel()
	s := withSessions(t)
	s.refuses(1, "~/.claude/projects, ~/.codex/sessions", "report")
	testkit.Write(t, s.dir, "moved/projects/p/a.jsonl", session{id: "a", ago: 9 * day, turns: 1}.log())
	s = s.with("CLAUDE_CONFIG_DIR=" + filepath.Join(s.dir, "moved"))
	s.refuses(1, "no span lies after --since", "report")
	old := time.Now().Add(-9 * day)
	testkit.Must(t, os.Chtimes(filepath.Join(s.dir, "moved/projects/p/a.jsonl"), old, old))
	s.refuses(1, "try an earlier --since", "report")
}

func TestOwnPricesAndUnknownOnes(t *testing.T) {
	t.Parallel()
	log := session{id: "a", ago: day, turns: 1}.log()
	s := newShell(t, "a.jsonl", log, "b.jsonl", strings.ReplaceAll(log, "claude-opus-4-7", "newest"),
		"p.csv", "model,input,output\nnewest,1,0\n", "bad.csv", "model,input,output\nnewest,one,0\n")
	testkit.Equal(t, s.json("wire.[cost_usd,model_calls_without_cost]", "report", "b.jsonl"), "[null,2]")
	testkit.Equal(t, s.json("wire.cost_usd", "report", "b.jsonl", "--prices", "p.csv"), "0.02")
	s.refuses(2, "bad.csv: line 2", "report", "b.jsonl", "--prices", "bad.csv")
	testkit.Has(t, s.ok("diff", "a.jsonl", "b.jsonl", "--prices", "p.csv"), "cost $0.12 $0.020 -$0.10")

	s.ok("report", "b.jsonl", "--prices", "p.csv", "--out", "run")
	testkit.Has(t, s.exits(0, "report", "run").stderr, "summary.json has a cost of $0.020, by other prices")
	testkit.Write(t, s.dir, "cached.jsonl", strings.ReplaceAll(strings.ReplaceAll(log, "claude-opus-4-7", "newest"),
		`"usage":{`, `"usage":{"cache_read_input_tokens":5,`))
	testkit.Has(t, s.ok("report", "cached.jsonl", "--prices", "p.csv"), "leaves out 2 calls to newest", "cache_read")
	testkit.Write(t, s.dir, "uncounted.jsonl", strings.ReplaceAll(log, `"output_tokens":400`, `"output_tokens":2`))
	testkit.Has(t, s.ok("report", "uncounted.jsonl"), "over $0.10 at list prices")
}

func TestAFolderThatIsGivenTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	s := withSessions(t, session{id: "a", ago: day, turns: 2})
	testkit.Equal(t, s.ok("report", ".claude", ".claude/projects/p"), s.ok("report", ".claude"))
}

func TestRunFoldersAddUp(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("--out a", "otel", "tool=search")...)
	s.ok(underRun("--out b --runs 3", "otel", "tool=search", "tool=edit")...)
	testkit.Equal(t, s.json("[tool.calls,passes.count]", "report", "a", "b"), "[3,1]")
	sum := gjson.Parse(s.json("active_ms", "report", "a")).Num + gjson.Parse(s.json("active_ms", "report", "b")).Num
	if both := gjson.Parse(s.json("active_ms", "report", "a", "b")).Num; math.Abs(both-sum) > 0.01 {
		t.Errorf("together they were active for %v ms, and apart for %v", both, sum)
	}
}

func TestWatchFollowsTheLogs(t *testing.T) {
	t.Parallel()
	s := withSessions(t)
	testkit.Equal(t, s.ok("watch", "--line"), "no session\n")
	const path = ".claude/projects/p/a.jsonl"
	running := session{id: "a", folder: "/src/shop", ago: 5 * time.Minute, turns: 1, test: -1}.log()
	testkit.Write(t, s.dir, path, session{id: "a", folder: "/src/shop", ago: 9 * day, turns: 2000}.log()+running)
	testkit.Has(t, s.ok("watch", "--line"), "npm test, 3m5")
	testkit.Has(t, s.ok("watch"), "1 session", "shop claude a", "npm test")
	now := time.Now().UTC().Format(time.RFC3339)
	testkit.Write(t, s.dir, path, running+
		`{"type":"user","timestamp":"`+now+`","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}}`+"\n"+
		`{"type":"system","subtype":"api_error","timestamp":"`+now+`","error":{"status":429},"retryInMs":9000}`+"\n")
	testkit.Has(t, s.ok("watch", "--line", path), "rate limited")
	testkit.Write(t, s.dir, path, session{id: "a", ago: 5 * time.Minute, turns: 1}.log())
	testkit.Equal(t, s.ok("watch", "--line"), "waiting for you\n")
}
