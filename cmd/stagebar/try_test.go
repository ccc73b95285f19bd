//go:build linux || darwin

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// project is a repository with uncommitted work, and a model that has the test agent run some commands there.
type project struct {
	shell
	proxy, temp, out string
	calls            *atomic.Int32
}

// newProject takes the commands, in which TOP stands for the repository and LAST for the last one's output.
func newProject(t *testing.T, commands ...string) project {
	p := project{temp: t.TempDir(), out: t.TempDir(), calls: &atomic.Int32{}}
	p.shell = newShell(t, "delay", "0.3", "notes", "mine\n", "src/a", "").with("TMPDIR=" + p.temp)
	p.dir = must(filepath.EvalSymlinks(p.dir))
	testkit.Must(t, exec.Command("git", "init", "-q", p.dir).Run())
	top := p.dir
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.calls.Add(1)
		results := gjson.GetBytes(must(io.ReadAll(r.Body)), `messages.#(role=="tool")#.content`).Array()
		message := `{"role":"assistant","content":"Done."}`
		if step := len(results); step < len(commands) {
			command := strings.ReplaceAll(commands[step], "TOP", top)
			if step > 0 {
				command = strings.ReplaceAll(command, "LAST", strings.TrimSpace(results[step-1].Str))
			}
			message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"shell","arguments":%s}}]}`,
				step, must(json.Marshal(command)))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"message":%s,"finish_reason":"stop"}]}`, message)
	}))
	t.Cleanup(model.Close)
	p.proxy = "BASE_URL=" + model.URL + "/v1"
	return p
}

func (p project) args(words ...string) []string {
	return append(words, "--proxy", p.proxy, "--out", p.out, "--", self, "agent", "obey")
}

func (p project) wantUntouched() {
	p.t.Helper()
	testkit.Equal(p.t, testkit.Read(p.t, p.dir, "notes")+testkit.Read(p.t, p.dir, "delay"), "mine\n0.3")
	testkit.Equal(p.t, len(must(os.ReadDir(p.temp))), 0)
}

func TestTryShowsASavingAndLeavesTheTreeAlone(t *testing.T) {
	t.Parallel()
	// The first fails in a tree that is not fresh, and the last without this pass's id.
	p := newProject(t, "mkdir TOP/made && echo theirs > TOP/notes", "sleep $(cat delay)", "touch $$; echo $$", "rm LAST")
	tape := filepath.Join(t.TempDir(), "tape")
	o := p.exits(0, p.args("try", "--tape", tape, "--change", "echo 0 > delay")...)
	testkit.Has(t, o.stdout, "The change saves", "95% interval", "That comes from", "wall")
	testkit.Has(t, o.stderr, "pass 1 of 5 to 16, without the change", "pass 5 of")
	testkit.Equal(t, strings.Count(o.stderr, "no sandbox"), 1)
	fits(t, o.stdout, 80)
	testkit.Equal(t, p.json("changed_settings", "diff", p.out+"/before", p.out+"/after"),
		`[{"key":"change","before":"without","after":"with"}]`)

	o = p.exits(statusSlower, p.args("try", "--tape", tape, "--change", "echo 0.8 > delay",
		"--runs", "4", "--fail-over", "10%")...)
	testkit.Has(t, o.stdout, "The change adds", "Gate: slower")
	testkit.Equal(t, p.calls.Load(), 5)
	p.wantUntouched()
}

func TestTryGivesNoVerdictOnOtherWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, "cat notes", "test ! -e quit || kill $PPID")
	refused := func(change string, want ...string) {
		t.Helper()
		o := p.exits(1, p.args("try", "--change", change)...)
		testkit.Has(t, o.stderr, append(want, "no verdict")...)
		testkit.Equal(t, o.stdout, "")
	}
	refused("echo no such file; exit 4", "--change ended with status 4", "  no such file")
	testkit.Equal(t, p.calls.Load(), 0)
	refused("rm notes", "with the change, ", "the tool shell failed where in the recording it had succeeded")
	refused("touch quit", "with the change, the agent ended with status 143")
	refused("echo other > model", "with the change, the agent left the tape")
	testkit.Must(t, os.Symlink(filepath.Join(t.TempDir(), "shared"), filepath.Join(p.dir, "link")))
	refused("echo 0 > link", "through the link link, --change has changed something outside the copy")
	p.wantUntouched()

	p.refuses(2, "needs --change", p.args("try")...)
	p.refuses(2, "4 or more", p.args("try", "--change", "true", "--runs", "3")...)
	p.refuses(2, "undoes both", p.args("try", "--change", "true", "--in-place")...)
	testkit.Has(t, p.exits(1, "try", "--change", "true", "--out", p.out, "--", "true").stderr, "no request came through")
	newShell(t).refuses(2, "in no git repository", p.args("try", "--change", "true")...)
}

func TestAReplayRunsInAFreshCopyOfAnyClone(t *testing.T) {
	t.Parallel()
	p, clone := newProject(t, "mkdir made && echo theirs > TOP/notes"), newProject(t)
	tape := filepath.Join(t.TempDir(), "tape")
	p.ok(p.args("run", "--record", tape)...)
	testkit.Write(t, p.dir, "notes", "mine\n")

	replay := func(flags ...string) []string { return p.args(append([]string{"run", "--replay", tape}, flags...)...) }
	o := clone.exits(0, replay("--runs", "2", "--warmup", "1", "--prepare", "rm notes; echo fat/ > .gitignore")...)
	testkit.Equal(t, strings.Count(o.stderr, "no sandbox"), 1)
	testkit.Has(t, testkit.Read(t, p.out, "summary.json"), ".gitignore: fat/")
	clone.wantUntouched()

	clone.ok(replay("--in-place")...)
	testkit.Equal(t, testkit.Read(t, clone.dir, "notes"), "theirs\n")
	testkit.Has(t, clone.exits(1, replay("--in-place")...).stderr, "did not do the work")
	p.wantUntouched()
}

func TestAReplayOutsideARepositorySaysThatItRunsInPlace(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	o := s.exits(0, underRun(s.recordTape()+" --replay tape --pace 0 --runs 2", "chat", "chat")...)
	testkit.Equal(t, strings.Count(o.stderr, "runs in place"), 1)
}

func TestAnInterruptedTryLeavesNothing(t *testing.T) {
	t.Parallel()
	ready := filepath.Join(t.TempDir(), "ready")
	p := newProject(t, "echo theirs > TOP/notes; test ! -e hang || { touch "+ready+"; sleep 60; }")
	var stderr strings.Builder
	cmd := p.command(p.args("try", "--change", "touch hang")...)
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	testkit.Must(t, cmd.Start())
	testkit.Eventually(t, "the pass with the change", func() bool { _, err := os.Stat(ready); return err == nil })
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // as the keyboard does
	testkit.Has(t, fmt.Sprint(cmd.Wait()), "interrupt")
	testkit.Has(t, stderr.String(), "no verdict")
	testkit.Lacks(t, stderr.String(), "made only")
	p.wantUntouched()
}

func TestAToolThatCtrlCStopsKeepsItsTime(t *testing.T) {
	t.Parallel()
	p := newProject(t, "sleep 0.3; touch ready; sleep 60")
	cmd := p.command(p.args("run")...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testkit.Must(t, cmd.Start())
	testkit.Eventually(t, "the tool", func() bool { _, err := os.Stat(filepath.Join(p.dir, "ready")); return err == nil })
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	_ = cmd.Wait()
	owners := p.json(`owners.#(stage=="tool")#.ms`, "report", p.out)
	if gjson.Get(owners, "0").Num < 300 {
		t.Errorf("the tools own %s ms in %s", owners, p.ok("report", p.out))
	}
}

func TestAFindingsTryLineMakesItsFix(t *testing.T) {
	const folder = `src/it's $(touch pwned) [x]`
	p := newProject(t)
	for i := range 1000 {
		testkit.Write(t, p.dir, fmt.Sprint(folder, "/", i), "")
	}
	testkit.Write(t, p.dir, ".gitignore", "no-line-end")
	p.dir += "/src"
	run := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = p.dir
		return string(must(cmd.Output()))
	}
	run("git add a")
	o := p.exits(0, append(underRun("--out "+p.out), "sh=sleep 0.8 | git grep --no-index -f - a || :", "CANARY")...)
	line := gjson.Get(testkit.Read(t, p.out, "summary.json"), "findings.0.try").Str
	testkit.Has(t, o.stderr, "  try      "+line+"\n")
	testkit.Equal(t, regexp.MustCompile(`^stagebar try --change '.*' -- AGENT ARGS$`).MatchString(line), true)
	testkit.Equal(t, run(`stagebar() { sh -c "$3"; }; `+line+"; git ls-files --others --exclude-standard"), "")
}

func TestTryGivesNoVerdictWhileWorkIsStillRunning(t *testing.T) {
	t.Parallel()
	p := newProject(t, "sleep $(cat delay) > /dev/null 2>&1 & sleep 1")
	testkit.Has(t, p.exits(1, p.args("try", "--change", "echo 3 > delay")...).stderr,
		"no verdict: with the change, ", "sleep was still running at the end")
}

func TestTryPassesOnTheProxysWarningsButNotItsOwnTapesName(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	o := p.exits(1, "try", "--change", "true", "--out", p.out, "--", "sh", "-c", "sleep 5 >/dev/null 2>&1 &")
	testkit.Has(t, o.stderr, "the command left 1 program running")
	testkit.Equal(t, strings.Contains(o.stderr, "nothing was recorded to"), false)
}
