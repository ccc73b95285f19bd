package agenttest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

// Log writes lines such as `1500 "type":"user"`, which begin with their time in
// milliseconds. They are made up, after the shapes that the agents write.
func Log(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		millis, fields, _ := strings.Cut(line, " ")
		offset, _ := time.ParseDuration(millis + "ms")
		fmt.Fprintf(&text, `{"timestamp":%q,%s}`+"\n", origin.Add(offset).Format(time.RFC3339Nano), fields)
	}
	return text.String()
}

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Secret stands wherever a log has a prompt, code or a path.
const Secret = "CANARY"

// Reading is what some logs say, with the notes for the report.
type Reading struct {
	*timeline.Timeline
	Notes, otlp string
}

// TryRead reads logs as one set, of whichever agents in the table they are.
func TryRead(t testing.TB, logs ...string) (Reading, error) {
	var records span.Records
	var otlp []byte
	reader := agentlog.NewReader(func(traces ptrace.Traces) error {
		records = append(records, dialect.Read(traces).Spans)
		data, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
		otlp = append(otlp, data...)
		return err
	})
	for _, text := range logs {
		format := agentlog.Recognize([]byte(text), agents.Logs())
		if format == nil {
			return Reading{}, errors.New("it is no log")
		}
		in := bufio.NewReaderSize(strings.NewReader(text), 64)
		file, err := agentlog.Source{}.Read(t.Context(), format, []byte(text), in)
		if err != nil {
			return Reading{}, err
		}
		testkit.Must(t, reader.Add(file))
	}
	err := reader.Finish()
	run := analysis.New(records.Spans(), analysis.Context{Untold: agents.Untold()})
	return Reading{run.Timeline, strings.Join(run.Notes, " "), string(otlp)}, err
}

// Read is [TryRead] for logs that are good. No [Secret] may reach their spans.
func Read(t *testing.T, logs ...string) Reading {
	t.Helper()
	r, err := TryRead(t, logs...)
	testkit.Must(t, err)
	testkit.Lacks(t, r.otlp, Secret)
	return r
}

// Described lists each call as "name start-end", with the call that it is within, its
// tokens and how it ended.
func (r Reading) Described() (calls []string) {
	millis := func(at int64) int64 { return time.Unix(0, at).Sub(origin).Milliseconds() }
	for _, c := range r.Calls {
		text := fmt.Sprintf("%s %d-%d", c.Callee(), millis(c.Start), millis(c.End))
		if c.Within != tree.None {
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

// Fuzz checks that any log is either refused, or gives spans with real times whose stages add up.
func Fuzz(f *testing.F) {
	f.Fuzz(func(t *testing.T, text string) {
		r, err := TryRead(t, text)
		if err != nil {
			return
		}
		for _, n := range r.Nodes {
			if !dialect.HasTimes(n.Start, n.Recorded.End) || n.Recorded.End < n.Start {
				t.Errorf("%s lasts from %d to %d", n.Name, n.Start, n.Recorded.End)
			}
		}
		testkit.Equal(t, r.Rows.Wall(), time.Duration(r.End-r.Start).Round(time.Microsecond))
	})
}
