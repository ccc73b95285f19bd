//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAKilledAgentsRunIsRebuilt(t *testing.T) {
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
		testkit.Equal(t, []any{cmd.ProcessState.ExitCode(), s.run("stagebar-out").Summary("passes.[count,unfinished]")}, []any{c.status, "[1,1]"})
	}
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
