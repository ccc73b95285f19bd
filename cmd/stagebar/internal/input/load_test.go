package input_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/testkit"
)

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return origin.Add(time.Duration(n) * time.Second) }

// toolTrace returns a line of OTLP: a turn with one tool call, with a secret for its arguments.
// The trace's id is one digit repeated.
func toolTrace(digit, service, tool string, start, end int) string {
	shared := fmt.Sprintf(`"traceId":%q,"startTimeUnixNano":"%d","endTimeUnixNano":"%d"`,
		strings.Repeat(digit, 32), second(start).UnixNano(), second(end).UnixNano())
	return fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},`+
		`"scopeSpans":[{"spans":[{%[2]s,"spanId":"0000000000000001","name":"turn"},`+
		`{%[2]s,"spanId":"0000000000000002","parentSpanId":"0000000000000001","name":%[3]q,`+
		`"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"execute_tool"}},`+
		`{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"CANARY"}}]}]}]}]}`+"\n", service, shared, tool)
}

var twoTraces = toolTrace("a", "shop", "build", 0, 2) + toolTrace("b", "blog", "test", 10, 15)

// claudeLog returns a log with one call to a model. more is added to each of its lines.
func claudeLog(model, more string, start, end int) string {
	const line = `{%s"sessionId":"s","type":%q,"timestamp":%q,"message":{"model":%q,"content":"text"}}` + "\n"
	return fmt.Sprintf(line, more, "user", second(start).Format(time.RFC3339), "") +
		fmt.Sprintf(line, more, "assistant", second(end).Format(time.RFC3339), model)
}

func compress(t *testing.T, suffix, text string) string {
	var packed bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&packed)
	if suffix == ".zst" {
		var err error
		w, err = zstd.NewWriter(&packed)
		testkit.Must(t, err)
	}
	_, err := io.WriteString(w, text)
	testkit.Must(t, errors.Join(err, w.Close()))
	return packed.String()
}

// within makes files from pairs of a path and a content, and works in their folder.
func within(t *testing.T, files ...string) { t.Chdir(testkit.Write(t, t.TempDir(), files...)) }

func load(t *testing.T, options input.Options, inputs ...string) input.Loaded {
	t.Helper()
	if options.Warn == nil {
		options.Warn = func(text string) { t.Errorf("unexpected warning: %s", text) }
	}
	run, err := input.Load(t.Context(), inputs, options, nil)
	testkit.Must(t, err)
	return run
}

// calls lists a run's calls with their lengths, as in "build 2s, test 5s".
func calls(run input.Loaded) string {
	var list []string
	for _, c := range run.Calls {
		list = append(list, fmt.Sprint(c.Callee(), " ", time.Duration(c.End-c.Start)))
	}
	return strings.Join(list, ", ")
}

func TestTheContentTellsTheFormatAndNotTheName(t *testing.T) {
	for name, content := range map[string]string{
		"plain": twoTraces, "gzip": compress(t, ".gz", twoTraces), "zstd": compress(t, ".zst", twoTraces),
		"byte order mark": "\ufeff" + twoTraces,
	} {
		t.Run(name, func(t *testing.T) {
			within(t, "file.csv", content)
			testkit.Equal(t, calls(load(t, input.Options{}, "file.csv")), "build 2s, test 5s")
			testkit.Equal(t, calls(load(t, input.Options{Stdin: strings.NewReader(content)}, "-")), "build 2s, test 5s")
		})
	}
}

func TestARunFolderGivesItsSpansAndSaysIfSomeAreGone(t *testing.T) {
	dir := t.TempDir()
	config := recorder.Config{Encoder: recorder.Encoder{Settings: map[string]string{"model": "small"}}}
	r, err := recorder.New(dir, config)
	testkit.Must(t, err)
	for line := range strings.Lines(twoTraces) {
		traces, err := codec.OTLPJSON([]byte(line))
		testkit.Must(t, err)
		r.AddTraces(traces)
	}
	r.SetNotes("A saved note.")
	testkit.Must(t, r.Shutdown(t.Context()))

	for _, name := range []string{dir, filepath.Join(dir, layout.FileTrace)} {
		run := load(t, input.Options{}, name)
		testkit.Equal(t, calls(run), "build 2s, test 5s")
		testkit.Equal(t, run.Settings["model"], "small")
		testkit.Equal(t, run.Notes, []string{"A saved note."})
	}

	testkit.Write(t, dir, layout.FileTrace, twoTraces[:len(twoTraces)-20])
	var warning string
	run := load(t, input.Options{Warn: func(text string) { warning = text }}, dir)
	testkit.Equal(t, calls(run), "build 2s")
	testkit.Has(t, warning, "line 2 is torn")
	testkit.Has(t, strings.Join(run.Notes, " "), "has been cut short")
}

func TestAFolderOfLogsIsReadAtAnyDepth(t *testing.T) {
	within(t,
		"a.jsonl", claudeLog("plain", "", 0, 1),
		"b/b.jsonl.gz", compress(t, ".gz", claudeLog("gzip", "", 10, 12)),
		"c/d/c.jsonl.zst", compress(t, ".zst", claudeLog("zstd", "", 20, 23)),
		"other.txt", claudeLog("misnamed", "", 30, 31),
		"other.jsonl", twoTraces,
		"broken.jsonl.gz", "\x1f\x8b")
	var warning string
	run := load(t, input.Options{Warn: func(text string) { warning = text }}, ".", "a.jsonl")
	testkit.Equal(t, calls(run), "plain 1s, gzip 2s, zstd 3s")
	testkit.Has(t, warning, "broken.jsonl.gz")
	testkit.Equal(t, run.Notes, []string{"1 file could not be read to the end, so some work may be missing."})
}

func TestASessionsLogBringsThoseOfItsSubAgents(t *testing.T) {
	within(t,
		"s.jsonl", claudeLog("main", "", 0, 5),
		"s/subagents/a.jsonl", claudeLog("sub", `"agentId":"a",`, 1, 3),
		"other/subagents/b.jsonl", claudeLog("other", `"agentId":"b",`, 1, 3))
	run := load(t, input.Options{}, "s.jsonl")
	testkit.Equal(t, calls(run), "main 5s, sub 2s")
	testkit.Equal(t, len(run.Turns), 1)
}

func TestALogThatOpensWithAPictureIsStillKnown(t *testing.T) {
	within(t, "s.jsonl", claudeLog("m", `"picture":"`+strings.Repeat("A", 200<<10)+`",`, 0, 1))
	testkit.Equal(t, calls(load(t, input.Options{}, "s.jsonl")), "m 1s")
}

func TestOptionsChooseAmongTheSpans(t *testing.T) {
	within(t, "trace", twoTraces)
	for name, c := range map[string]struct {
		options input.Options
		want    string
	}{
		"a service":          {input.Options{Service: "shop"}, "build 2s"},
		"the start of an id": {input.Options{Trace: "aaa"}, "build 2s"},
		"the slowest":        {input.Options{Trace: "slowest"}, "test 5s"},
		"since":              {input.Options{Since: second(5)}, "test 5s"},
		"across both edges":  {input.Options{Since: second(1), Until: second(13)}, "build 1s, test 3s"},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, calls(load(t, c.options, "trace")), c.want) })
	}

	rule, err := dialect.NewRule("bu*", "pack")
	testkit.Must(t, err)
	testkit.Equal(t, load(t, input.Options{Rules: dialect.Rules{rule}}, "trace").Rows.Stage(work.Pack), 2*time.Second)
}

func TestARefusalSaysWhy(t *testing.T) {
	within(t, "trace", twoTraces, "table", "stage,ms\nwalk,1\n", "folder/readme", "", "empty", `{"resourceSpans":[]}`,
		"broken", "\x1f\x8b")
	for _, c := range []struct {
		inputs  string
		options input.Options
		want    string
	}{
		{"folder", input.Options{}, "no log of Claude Code"},
		{"empty", input.Options{}, "empty: it holds no spans"},
		{"broken", input.Options{}, "broken: the header of its compression"},
		{"table trace", input.Options{}, "cannot be read together with a trace"},
		{"table", input.Options{Service: "shop"}, "has no spans for a flag"},
		{"trace", input.Options{Service: "mail"}, `no span is of the service "mail"; there are spans of blog`},
		{"trace", input.Options{Trace: "c"}, `there is no trace "c"`},
		{"trace", input.Options{Since: second(20)}, "no span lies after --since"},
	} {
		_, err := input.Load(t.Context(), strings.Fields(c.inputs), c.options, nil)
		testkit.Has(t, fmt.Sprint(err), c.want)
	}
}

func TestSpansArePassedOnCleanUnlessTheirContentIsAskedFor(t *testing.T) {
	within(t, "trace", toolTrace("a", "shop", "build", 0, 2))
	passedOn := func(options input.Options) string {
		var text []byte
		_, err := input.Load(t.Context(), []string{"trace"}, options, func(traces ptrace.Traces) (err error) {
			text, err = (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
			return err
		})
		testkit.Must(t, err)
		testkit.Has(t, string(text), "build")
		return string(text)
	}
	testkit.Lacks(t, passedOn(input.Options{}), "CANARY")
	testkit.Has(t, passedOn(input.Options{KeepContent: true}), "CANARY")
}

func TestAURLIsShownWithoutItsSecrets(t *testing.T) {
	testkit.Equal(t, input.DisplayName("https://me:CANARY@host/trace/a?key=CANARY"), "https://host/trace/a")
}
