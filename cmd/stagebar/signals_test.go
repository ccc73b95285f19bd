//go:build unix

package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAKilledAgentsRunIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	agent, _ := s.start("agent", "otel", "tool=done", "open=hung", "hang")
	run := s.run("own")
	testkit.Eventually(t, "the open call's copy", func() bool { return strings.Contains(run.Text("trace.jsonl"), "hung") })

	// While it lives, the folder is its own.
	testkit.Has(t, s.exits(0, "agent", "otel", "tool=neighbour").stderr, "another process is writing it")
	s.refuses(1, "another process", "report", "own", "--out", "own")

	testkit.Must(t, agent.Process.Kill())
	_ = agent.Wait()
	testkit.Write(t, run.Dir, "trace.jsonl", run.Text("trace.jsonl")+`{"resourceSpans":[{"resour`)
	testkit.Has(t, s.exits(0, "report", "own", "--out", "own").stderr, "is torn")
	testkit.Equal(t, run.Table("calls.csv").Column("status"), []string{"ok", "unfinished"})
	testkit.Equal(t, run.Summary("lost.local"), "null")
}

func TestSignalsReachTheChild(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		step   string
		signal syscall.Signal
		status int
	}{{"trap", syscall.SIGINT, 5}, {"trap", syscall.SIGTERM, 5}, {"hang", syscall.SIGTERM, 143}} {
		s := newShell(t)
		cmd := s.command(underRun("--runs 3", "otel", "tool=search", c.step, "exit=5")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the developer's terminal
		stdout := must(cmd.StdoutPipe())
		testkit.Must(t, cmd.Start())
		must(stdout.Read(make([]byte, 6)))
		testkit.Must(t, cmd.Process.Signal(c.signal))
		_ = cmd.Wait()
		testkit.Equal(t, cmd.ProcessState.ExitCode(), c.status)
		testkit.Equal(t, s.run("stagebar-out").Summary("passes.[count,unfinished]"), "[1,1]")
	}
}

// interrupt starts a command in a session of its own, and does to it what Ctrl-C does once
// it has printed "ready".
func interrupt(t *testing.T, cmd *exec.Cmd) (rest string, status syscall.WaitStatus) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout := bufio.NewReader(must(cmd.StdoutPipe()))
	testkit.Must(t, cmd.Start())
	testkit.Equal(t, must(stdout.ReadString('\n')), "ready\n")
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	rest = readAll(t, stdout)
	_ = cmd.Wait()
	return rest, cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func TestCtrlCStopsAShellLoop(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	// A second round would not hang, but say "again".
	const script = `for step in hang none; do "$0" run -- "$0" agent $step; echo again; done`
	loop := exec.CommandContext(t.Context(), "bash", "-c", script, self)
	loop.Dir, loop.Env = s.dir, s.command().Env
	rest, status := interrupt(t, loop)
	testkit.Equal(t, rest, "")
	testkit.Equal(t, status.Signal(), syscall.SIGINT)
	testkit.Equal(t, s.run("stagebar-out").Summary("passes.unfinished"), "1")
}

func TestACommandThatInterruptsItselfOnlyGivesItsStatus(t *testing.T) {
	t.Parallel()
	newShell(t).exits(130, "run", "--", "sh", "-c", "kill -INT $$")
}

func TestCtrlCBeforeTheFirstPassLeavesTheLastRun(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("", "otel", "tool=search")...)
	before := s.run("stagebar-out").Text("trace.jsonl")
	for _, flags := range [][]string{{"--warmup", "1"}, {"--prepare", "exec '" + self + "' agent hang >&3"}} {
		// The output of --prepare goes to standard error, so it is given another way to say "ready".
		run := slices.Concat([]string{self, "run"}, flags, []string{"--", self, "agent", "hang"})
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `exec "$@" 3>&1`, "sh"}, run...)...)
		cmd.Dir, cmd.Env = s.dir, s.command().Env
		_, status := interrupt(t, cmd)
		testkit.Equal(t, []any{status.Signal(), s.run("stagebar-out").Text("trace.jsonl")}, []any{syscall.SIGINT, before})
	}
}

func TestPrepareRunsBeforeEachPassAndOutsideIt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const prepare = "echo noise; printf p$TRACEPARENT >> log; sleep 0.1"
	o := s.exits(0, "run", "--warmup", "1", "--runs", "2", "--prepare", prepare, "--", "sh", "-c", "printf c >> log")
	testkit.Equal(t, testkit.Read(t, s.dir, "log"), "pcpcpc")
	testkit.Equal(t, o.stdout, "")
	testkit.Equal(t, s.run("stagebar-out").Summary("passes.count"), "2")
	testkit.Lacks(t, s.run("stagebar-out").Text("trace.jsonl"), "sleep")

	s.refuses(1, "--prepare ended with status 4", "run", "--prepare", "exit 4", "--", "sh", "-c", "printf c >> log")
	o = s.exits(1, "run", "--runs", "3", "--prepare", "mkdir once", "--", "true")
	testkit.Has(t, o.stderr, "the run is in", "--prepare ended")
	testkit.Equal(t, testkit.Read(t, s.dir, "log"), "pcpcpc")
	testkit.Equal(t, s.run("stagebar-out").Summary("passes.count"), "1")
}

func TestCtrlCWritesWhatThereIs(t *testing.T) {
	s, arrived := newShell(t, "f", "text"), make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		readAll(t, r.Body)
		close(arrived)
		<-r.Context().Done()
	}))
	defer hung.Close()
	cmd := s.command("profile", "--endpoint", hung.URL, "--model", "m")
	testkit.Must(t, cmd.Start())
	<-arrived
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	testkit.Equal(t, cmd.ProcessState.ExitCode(), 1)
	s.run("stagebar-out").Table("calls.csv").Only(t).Want(t, "error", "canceled")
	s.run("stagebar-out").Table("files.csv").Only(t).Want(t, "status", "packed")
}

func TestTimeSpentStoppedIsIdle(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	cmd := s.command(underRun("", "otel", "tool=search", "trap", "exit=0")...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout := must(cmd.StdoutPipe())
	testkit.Must(t, cmd.Start())
	must(stdout.Read(make([]byte, 6)))
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGSTOP))
	time.Sleep(2 * time.Second) // the stop that is measured
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGCONT))
	testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	if idle := s.run("stagebar-out").Stage("idle"); idle < 1500 {
		t.Errorf("a stop of 2 s has %v ms of idle time", idle)
	}
}
