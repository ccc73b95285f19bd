package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// The tests run the real command: this binary, started again with a variable set.
//
// Each has its own folder and environment, so most run in parallel. These kinds do not:
//   - those that need a short process to be sampled, or calls to overlap, which a busy machine upsets;
//   - those that run a script which they have just written, or close a pipe. A process that another
//     test starts at that moment holds the file open until its exec;
//   - those that expect a closed port, which another test's server could take;
//   - those that call execute or rootCommand in this process, since both set globals.
const roleVariable = "STAGEBAR_TEST_ROLE"

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(roleVariable) == "":
		testkit.Isolate()
		os.Exit(m.Run())
	case len(os.Args) > 1 && os.Args[1] == "agent":
		testAgent(os.Args[2:])
	default:
		main()
	}
}

var self, _ = os.Executable()

// shell runs commands in a folder of its own.
type shell struct {
	t     testing.TB
	dir   string
	env   []string
	stdin string
}

func newShell(t testing.TB, files ...string) shell {
	return shell{t: t, dir: testkit.Write(t, t.TempDir(), files...)}
}

func (s shell) with(env ...string) shell {
	s.env = append(slices.Clip(s.env), env...)
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), self, args...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(s.stdin)
	cmd.Env = append(append(os.Environ(), roleVariable+"=1", "GORACE=atexit_sleep_ms=0"), s.env...)
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func (s shell) try(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s shell) exits(status int, args ...string) outcome {
	s.t.Helper()
	o := s.try(args...)
	if o.status != status {
		s.t.Fatalf("stagebar %v: status %d, want %d\n%s%s", args, o.status, status, o.stdout, o.stderr)
	}
	return o
}

func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.exits(0, args...).stdout
}

// json runs a command with --json, and returns the value at path.
func (s shell) json(path string, args ...string) string {
	s.t.Helper()
	return gjson.Get(s.ok(append(args, "--json")...), path+"|@ugly").Raw
}

// refuses checks for one line that names the cause, and no result.
func (s shell) refuses(status int, cause string, args ...string) {
	s.t.Helper()
	o := s.exits(status, args...)
	if testkit.Has(s.t, o.stderr, cause); o.stdout != "" || strings.Count(o.stderr, "\n") != 1 {
		s.t.Errorf("stagebar %v printed more than one line:\n%s%s", args, o.stdout, o.stderr)
	}
}

func (s shell) run(name string) testkit.Folder {
	return testkit.Folder{T: s.t, Dir: filepath.Join(s.dir, name)}
}

// start runs a command in the background, and returns once it has printed a line.
func (s shell) start(args ...string) (cmd *exec.Cmd, line string) {
	s.t.Helper()
	cmd = s.command(args...)
	stdout, err := cmd.StdoutPipe()
	testkit.Must(s.t, err)
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	line, err = bufio.NewReader(stdout).ReadString('\n')
	testkit.Must(s.t, err)
	return cmd, strings.TrimSpace(line)
}

func (s shell) mock(flags ...string) (url string) {
	s.t.Helper()
	_, line := s.start(append([]string{"mock", "--addr", ":0"}, flags...)...)
	testkit.Has(s.t, line, "listening on http://127.0.0.1:")
	return strings.TrimPrefix(line, "listening on ")
}

func testdata(path ...string) string {
	return filepath.Join(append([]string{testkit.Root(), "cmd", "stagebar", "testdata"}, path...)...)
}

func fits(t *testing.T, text string, width int) {
	t.Helper()
	for line := range strings.Lines(text) {
		if len([]rune(line)) > width+1 {
			t.Errorf("wider than %d: %q", width, line)
		}
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	s := newShell(t)
	for _, cmd := range rootCommand(console{}).Commands() {
		if cmd.Hidden {
			continue
		}
		testkit.Has(t, s.ok(cmd.Name(), "--help"), "Examples:\n  stagebar "+cmd.Name())
	}
	testkit.Has(t, s.ok("--version"), "stagebar version ")
	testkit.Has(t, s.ok("completion", "bash"), "__start_stagebar")
	testkit.Has(t, s.ok("__complete", "profile", "--ca"), "--cap")
}

func TestWrongUsageIsStatusTwo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for cause, line := range map[string]string{
		"unknown command":    "reprot",
		"unknown flag":       "demo --fast",
		"takes two inputs":   "diff a",
		"--ignores=false":    "profile . --ignores false",
		"cannot be negative": "profile --cap -1",
		"not a size":         "profile --cap 1,5MB",
		"1 or more":          "profile --runs 0",
		"needs --model":      "profile --endpoint http://127.0.0.1:1",
		"is no stage":        "whatif x --stage a=think",
		"factor from":        "whatif x --scale wire=NaN",
		".png or .svg":       "plot x y.gif",
		"needs a collector":  "push x",
		"such as 10%":        "diff a b --fail-over 0.1",
		"VAR=URL":            "run --proxy nothing -- true",
		"not a URL":          "profile --otlp ftp://x",
		"not a time":         "report x --since soon",
	} {
		s.refuses(2, cause, strings.Fields(line)...)
	}
	entries, _ := os.ReadDir(s.dir)
	testkit.Equal(t, len(entries), 0)
}

func TestNarrowTerminalsAndNoColour(t *testing.T) {
	s, trace := newShell(t).with("COLUMNS=44"), testdata("traces", "ai7-retry.otlp.json")
	for _, args := range [][]string{
		{"report", trace}, {"report", testdata("format1")}, {"whatif", trace}, {"diff", trace, trace},
	} {
		out := s.ok(args...)
		fits(t, out, 44)
		testkit.Has(t, out, "wire")
		testkit.Lacks(t, out, "\x1b")
	}
}

func TestAClosedPipeEndsQuietlyWithTheRunWritten(t *testing.T) {
	s := newShell(t)
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	_ = reader.Close()
	var stderr strings.Builder
	scratch := t.TempDir()
	cmd := s.with("TMPDIR=" + scratch).command("profile")
	cmd.Stdout, cmd.Stderr = writer, &stderr
	_ = cmd.Run()
	left, err := os.ReadDir(scratch)
	testkit.Must(t, err)
	testkit.Equal(t, len(left), 0)
	testkit.Equal(t, []string{stderr.String(), s.run("stagebar-out").Summary("wire.calls")}, []string{"", "1"})
}

func TestRunOutlivesAClosedPipe(t *testing.T) {
	s := newShell(t)
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	_ = reader.Close()
	cmd := s.command(underRun("--record tape --proxy BASE_URL="+s.mock()+"/v1", "chat", "chat")...)
	cmd.Stderr = writer
	testkit.Must(t, cmd.Run())
	testkit.Equal(t, s.run("stagebar-out").Summary("wire.calls"), "2")
}

func TestFormatOneStaysReadable(t *testing.T) {
	t.Parallel()
	s, saved, collector := newShell(t), testkit.Folder{T: t, Dir: testdata("format1")}, testkit.NewCollector(t)
	s.ok("report", saved.Dir, "--out", "again")
	for _, name := range []string{"pack_graph.csv", "occupancy.csv", "passes.csv", "files.csv"} {
		testkit.Equal(t, s.run("again").Text(name), saved.Text(name))
	}
	// Columns may be added at the end of calls.csv, and keys to the summary.
	calls := strings.Split(s.run("again").Text("calls.csv"), "\n")
	for i, row := range strings.Split(strings.TrimSpace(saved.Text("calls.csv")), "\n") {
		testkit.Equal(t, calls[i][:len(row)+1], row+",")
	}
	const kept = "[wall_ms,stages,wire.[calls,errors,unfinished,peak,input_tokens,output_tokens,model_calls]," +
		"settings,lost]"
	testkit.Equal(t, s.run("again").Summary(kept), saved.Summary(kept))
	testkit.Equal(t, s.json("[tested,times.0.change_ms,files_left]", "diff", saved.Dir, "again"), "[true,0,[]]")
	spans := strings.Count(saved.Text("trace.jsonl"), `"spanId"`)
	testkit.Has(t, s.ok("push", saved.Dir, "--otlp", collector.URL), fmt.Sprint(spans, " spans"))

	newer := newShell(t, "a/summary.json", `{"format": 2, "stages": []}`,
		"b/trace.jsonl", strings.ReplaceAll(saved.Text("trace.jsonl"),
			`format","value":{"intValue":"1"`, `format","value":{"intValue":"2"`))
	for _, args := range [][]string{
		{"report", "a"}, {"report", "b"}, {"diff", "a", "a"}, {"push", "b", "--otlp", collector.URL},
	} {
		newer.refuses(1, "has format 2", args...)
	}
}

func TestARunWithOwnersTurnsAndPromptsStaysReadable(t *testing.T) {
	s, saved := newShell(t), testkit.Folder{T: t, Dir: testdata("format1-owners")}
	s.ok("report", saved.Dir, "--out", "again")
	for _, name := range []string{
		"pack_graph.csv", "occupancy.csv", "calls.csv", "owners.csv", "turns.csv", "prompt.csv",
	} {
		rebuilt := s.run("again").Table(name)
		testkit.Equal(t, len(rebuilt), len(saved.Table(name)))
		for column := range saved.Table(name)[0] { // Later releases may have more.
			testkit.Equal(t, rebuilt.Column(column), saved.Table(name).Column(column))
		}
	}
}

func readAll(t testing.TB, r io.Reader) string {
	data, err := io.ReadAll(r)
	testkit.Must(t, err)
	return string(data)
}
