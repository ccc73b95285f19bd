package agentlog_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

// log writes lines such as `1500 "type":"user"`, which begin with their time in
// milliseconds. They are made up, after the shapes that the agents write.
func log(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		millis, fields, _ := strings.Cut(line, " ")
		offset, _ := time.ParseDuration(millis + "ms")
		fmt.Fprintf(&text, `{"timestamp":%q,%s}`+"\n", origin.Add(offset).Format(time.RFC3339Nano), fields)
	}
	return text.String()
}

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// secret stands wherever a log has a prompt, code or a path.
const secret = "CANARY"

type reading struct {
	*timeline.Timeline
	notes, otlp string
}

func tryRead(t testing.TB, logs ...string) (reading, error) {
	var records span.Records
	var otlp []byte
	reader := agentlog.NewReader(func(traces ptrace.Traces) error {
		records = append(records, dialect.Read(traces).Spans)
		data, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
		otlp = append(otlp, data...)
		return err
	})
	for _, text := range logs {
		if !agentlog.Is([]byte(text)) {
			return reading{}, errors.New("it is no log")
		}
		testkit.Must(t, reader.Read(t.Context(), []byte(text), bufio.NewReaderSize(strings.NewReader(text), 64)))
	}
	notes, err := reader.Finish()
	return reading{timeline.Analyze(records.Spans()), strings.Join(notes, " "), string(otlp)}, err
}

func read(t *testing.T, logs ...string) reading {
	t.Helper()
	r, err := tryRead(t, logs...)
	testkit.Must(t, err)
	testkit.Lacks(t, r.otlp, secret)
	return r
}

// calls lists each call as "name start-end", with the call that it is within, its
// tokens and how it ended.
func (r reading) calls() (calls []string) {
	millis := func(at int64) int64 { return time.Unix(0, at).Sub(origin).Milliseconds() }
	for _, c := range r.Calls {
		text := fmt.Sprintf("%s %d-%d", c.Callee(), millis(c.Start), millis(c.End))
		if c.Within != span.None {
			text += fmt.Sprintf(" in %s %d", r.Nodes[c.Within].Name, millis(r.Nodes[c.Within].Start))
		}
		if facts := c.Facts(); facts.InputTokens.Known() {
			text += fmt.Sprintf(" %s/%s", facts.InputTokens, facts.OutputTokens)
		}
		if c.Status() != "ok" {
			text += " " + cmp.Or(c.ErrorType(), c.Status())
		}
		calls = append(calls, text)
	}
	return calls
}

func TestUnknownLinesAreCountedButAHalfWrittenOneIsNot(t *testing.T) {
	text := log(prompt(0, "p1"), `1 "type":"new-thing"`, `2 "type":"queue-operation"`) + "not JSON\n\n" +
		`{"type":"user","deep":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}\n" + log(says(700, "m1", 9, text)) + `{"type":"assis`
	r := read(t, text)
	testkit.Equal(t, r.calls(), []string{"m 0-700 111/9"})
	testkit.Equal(t, r.notes, "Skipped 3 unknown lines in the logs.")
}

func TestALongStringIsCutWhereverItsEscapesFall(t *testing.T) {
	for padding := 190; padding < 210; padding++ {
		long := strings.Repeat("a", padding) + strings.Repeat(`\u00e9\"\\`, 50)
		r := read(t, strings.ReplaceAll(log(prompt(0, "p1"), says(700, "m1", 9, text)), secret, long))
		testkit.Equal(t, append(r.calls(), r.notes), []string{"m 0-700 111/9", ""})
	}
}

func TestOtherFilesAreNoLogs(t *testing.T) {
	for _, text := range []string{"", `{"resourceSpans":[]}`, `{"display":"a prompt","sessionId":"s"}`, `{"type":"user"}`, "stage,ms"} {
		testkit.Equal(t, agentlog.Is([]byte(text)), false)
	}
	_, err := tryRead(t, log(prompt(0, "p1")))
	testkit.Has(t, fmt.Sprint(err), "no model call in the 1 log")
}

// Any log is either refused, or gives spans with real times whose stages add up.
func FuzzLog(f *testing.F) {
	f.Add(claudeSession)
	f.Add(claudeSession + claudeSubAgent("a1", 1100))
	f.Add(codexSession(true))
	f.Add(codexSession(false))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := tryRead(t, text)
		if err != nil {
			return
		}
		for _, n := range r.Nodes {
			if !dialect.HasTimes(n.Start, n.Span.End) || n.Span.End < n.Start {
				t.Errorf("%s lasts from %d to %d", n.Name, n.Start, n.Span.End)
			}
		}
		testkit.Equal(t, r.Rows.Wall(), time.Duration(r.End-r.Start).Round(time.Microsecond))
	})
}
