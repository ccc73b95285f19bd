package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAProcessIsNamedBesideItsOwnerUnlessAskedNotTo(t *testing.T) {
	s := newShell(t, "check.sh", "sleep 0.5")
	proxy := "--proxy BASE_URL=" + s.mock() + "/v1"
	for flag, seen := range map[string]bool{"": true, "--no-processes": false} {
		s.ok(underRun(proxy+" "+flag, "chat", "sh=env sh check.sh CANARY; :", "chat")...)
		run := s.run("stagebar-out")
		processes := run.Table("owners.csv").Column("process")
		if slices.Contains(processes, "check.sh") != seen {
			t.Errorf("with the flags %q the processes are %q; want check.sh among them: %t", flag, processes, seen)
		}
		testkit.Lacks(t, run.Text("trace.jsonl"), "CANARY", `"sleep"`)
	}
}

func TestALargeFolderIsNotedButNotForwarded(t *testing.T) {
	s, collector := newShell(t, "bin/git", "sleep 0.5"), testkit.NewCollector(t)
	for i := range 1000 {
		testkit.Write(t, s.dir, fmt.Sprint("heap/", i), "")
	}
	testkit.Must(t, exec.Command("git", "init", "-q", s.dir).Run())
	s.ok(underRun("--otlp "+collector.URL, "sh=sh bin/git add")...)
	testkit.Has(t, s.run("stagebar-out").Text("trace.jsonl"), `"heap/"`)
	testkit.Has(t, collector.Text(), "git add")
	testkit.Lacks(t, collector.Text(), "heap/")
}

func TestAPersonAtTheTerminalIsWait(t *testing.T) {
	s := newShell(t)
	cmd := s.command(underRun("--proxy BASE_URL="+s.mock()+"/v1", "ask", "chat")...)
	cmd.Stdin = nil
	terminal := must(pty.Start(cmd))
	defer terminal.Close()
	must(bufio.NewReader(terminal).ReadString('\n'))
	time.Sleep(time.Second) // the person's pause
	must(io.WriteString(terminal, "go\n"))
	_, _ = io.ReadAll(terminal) // A terminal ends with an error.
	testkit.Must(t, cmd.Wait())
	if wait := s.run("stagebar-out").Stage("wait"); wait <= 0 {
		t.Errorf("wait is %v ms after a pause of a second", wait)
	}
}

// pretendGemini returns a shell in which "gemini" is the test agent, with a home of its own.
func pretendGemini(t *testing.T, files ...string) shell {
	script := "#!/bin/sh\nBASE_URL=$GOOGLE_GEMINI_BASE_URL exec '" + self + "' agent \"$@\""
	s := newShell(t, append(files, "gemini", script)...)
	testkit.Must(t, os.Chmod(filepath.Join(s.dir, "gemini"), 0o755))
	return s.with("HOME="+s.dir, "GEMINI_CLI_HOME="+s.dir, "GEMINI_CLI_TRUST_WORKSPACE=true",
		"GEMINI_CLI_SYSTEM_SETTINGS_PATH="+filepath.Join(s.dir, "none.json"))
}

func TestAPresetSaysWhatItSetAndCleansWhatItTurnedOn(t *testing.T) {
	upstream := newShell(t).mock() + "/v1"
	s, collector := pretendGemini(t, ".env", "GOOGLE_GEMINI_BASE_URL="+upstream), testkit.NewCollector(t)
	o := s.exits(0, "run", "--proxy", "auto", "--otlp", collector.URL,
		"--", "./gemini", "otel", "chat", "print=GEMINI_TELEMETRY_ENABLED")
	line, _, _ := strings.Cut(o.stderr, "\n")
	testkit.Has(t, line, "Gemini CLI", "GEMINI_TELEMETRY_LOG_PROMPTS=false",
		"GOOGLE_GEMINI_BASE_URL (a proxy to 127.0.0.1:")
	testkit.Equal(t, o.stdout, "true\n")
	testkit.Equal(t, s.run("stagebar-out").Summary("[wire.calls,wire.output_tokens]"), "[1,20]")
	testkit.Has(t, collector.Text(), "gen_ai.operation.name")
	testkit.Lacks(t, collector.Text(), "CANARY")

	o = s.exits(0, "run", "--no-presets", "--", "./gemini", "print=GEMINI_TELEMETRY_ENABLED")
	testkit.Equal(t, o.stdout, "\n")
	testkit.Lacks(t, o.stderr, "Gemini CLI")
}

func TestProcessesOutliveAKill(t *testing.T) {
	s := newShell(t)
	cmd := s.command(underRun("", "sh=sleep .2; true", "cat")...)
	cmd.Stdin = nil
	stdin := must(cmd.StdinPipe())
	defer stdin.Close()
	testkit.Must(t, cmd.Start())
	testkit.Eventually(t, "the process and the root", func() bool {
		trace, _ := os.ReadFile(filepath.Join(s.dir, "stagebar-out", "trace.jsonl"))
		return strings.Contains(string(trace), `"name":"sleep"`) && strings.Contains(string(trace), `"name":"run `)
	})
	testkit.Must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	testkit.Has(t, s.ok("report", "stagebar-out"), "sleep")
}

func TestManyProcessesLeaveTheProxyItsFileDescriptors(t *testing.T) {
	s := newShell(t)
	const many = `sh=for i in $(seq 100); do sleep 2 & done; sleep .5; ` +
		`test $(ls /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/fd | wc -l) -lt 40 && wait`
	cmd := s.command(underRun("", many)...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 64 && exec "$@"`, "-"}, cmd.Args...)
	testkit.Must(t, cmd.Run())
	testkit.Has(t, s.ok("report", "stagebar-out"), "101 runs")
}

// A limit on the size of files fails a write as a full disk does.
func TestAFullDiskIsNamedByALaterReport(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	cmd := s.command(underRun("--proxy BASE_URL="+s.mock()+"/v1", slices.Repeat([]string{"chat"}, 8)...)...)
	const limited = `trap "" XFSZ; ulimit -f 4 && exec "$@"`
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", limited, "-"}, cmd.Args...)
	testkit.Must(t, cmd.Run())
	report := s.ok("report", "stagebar-out")
	testkit.Has(t, report, "The disk was full", "did not reach trace.jsonl")
	testkit.Lacks(t, report, "(shutdown)", "(start-up)")
}

func TestOneBadFileCostsNoOtherLog(t *testing.T) {
	const session = `{"type":"user","sessionId":"%[1]s","uuid":"%[1]s1","timestamp":"2026-01-01T00:00:00Z",` +
		`"message":{"role":"user","content":"a"}}` + "\n" +
		`{"type":"assistant","sessionId":"%[1]s","uuid":"%[1]s2","timestamp":"2026-01-01T00:00:02Z",` +
		`"message":{"id":"%[1]s","model":"m","content":[]}}` + "\n"
	pasted := fmt.Sprintf(`{"type":"queue-operation","content":%q,"sessionId":"b"}`+"\n", strings.Repeat("x", 200_000))
	s := newShell(t, "logs/a.jsonl", fmt.Sprintf(session, "a"),
		"logs/b.jsonl", pasted+fmt.Sprintf(session, "b"), "logs/c.jsonl.gz", "\x1f\x8b")
	testkit.Must(t, syscall.Mkfifo(filepath.Join(s.dir, "logs", "pipe.jsonl"), 0o600))
	testkit.Must(t, os.Symlink("nowhere", filepath.Join(s.dir, "logs", "link.jsonl")))
	o := s.exits(0, "report", "logs")
	testkit.Has(t, o.stdout, "2 sessions", "3 files could not be read")
	testkit.Has(t, o.stderr, "c.jsonl.gz", "pipe.jsonl (it is not a regular file)", "link.jsonl")
	s.stdin = testkit.Read(t, s.dir, "logs/b.jsonl")
	testkit.Has(t, s.ok("report", "-"), "1 model call")
}

func TestAProgramWithTheAgentsOwnResourceIsKnownByItsProcess(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	tests := fmt.Sprintf("sh=%q agent bare chat chat chat", self)
	s.with("BASE_URL=" + s.mock("--first-token", "50ms") +
		"/v1").ok(underRun("", "bare", "chat", "flush", tests, "chat")...)
	testkit.Equal(t, s.run("stagebar-out").Summary("wire.calls"), "2")
}
