package watch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/testkit"
)

var origin = time.Date(2026, 1, 1, 12, 0, 0, 0, time.Local)

func at(seconds float64) time.Time { return origin.Add(time.Duration(seconds * float64(time.Second))) }

// drawn is a span, in seconds from the origin. Span 1 of each trace is the parent of its others.
type drawn struct {
	trace, id  int
	name       string
	start, end float64
	attrs      []attribute.KeyValue
}

var (
	stillOpen = names.UnfinishedKey.Bool(true)
	tool      = []attribute.KeyValue{names.StageKey.String("tool"), names.PhaseKey(work.Queue).Float64(0)}
	openTool  = append([]attribute.KeyValue{stillOpen}, tool...)
)

func model(name string, more ...attribute.KeyValue) []attribute.KeyValue {
	return append(more, names.StageKey.String("wire"), names.KindKey.String("model"),
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.request.model", name))
}

// past gives a call the lengths of the phases that it has been through, 100 ms each.
func past(phases ...work.Phase) (attrs []attribute.KeyValue) {
	for _, phase := range phases {
		attrs = append(attrs, names.PhaseKey(phase).Float64(100))
	}
	return append(attrs, stillOpen)
}

func line(spans ...drawn) []byte {
	traces := ptrace.NewTraces()
	scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	scope.Scope().SetName(names.Module + "/otelocc")
	for _, d := range spans {
		s := scope.Spans().AppendEmpty()
		s.SetTraceID(pcommon.TraceID{1, byte(d.trace), byte(d.trace >> 8), byte(d.trace >> 16)})
		s.SetSpanID(pcommon.SpanID{7: byte(d.id)})
		if d.id > 1 {
			s.SetParentSpanID(pcommon.SpanID{7: 1})
		}
		s.SetName(d.name)
		s.SetStartTimestamp(pcommon.NewTimestampFromTime(at(d.start)))
		s.SetEndTimestamp(pcommon.NewTimestampFromTime(at(d.end)))
		for _, attr := range d.attrs {
			value := s.Attributes().PutEmpty(string(attr.Key))
			if attr.Value.Type() != attribute.STRINGSLICE {
				_ = value.FromRaw(attr.Value.AsInterface())
				continue
			}
			list := value.SetEmptySlice()
			for _, text := range attr.Value.AsStringSlice() {
				list.AppendEmpty().SetStr(text)
			}
		}
	}
	return runfolder.Line(traces, nil)
}

// recording is a run folder that the test writes, with a watcher on it.
type recording struct {
	testing.TB
	*runfolder.Dir
	watcher *Watcher
}

func record(t testing.TB) recording {
	dir, err := runfolder.Create(t.TempDir(), func(string) {})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	return recording{t, dir, New(dir.Path)}
}

func (r recording) add(spans ...drawn) { testkit.Must(r, r.Append(line(spans...))) }

func (r recording) rollOn(seconds float64) {
	testkit.Must(r, r.Roll())
	testkit.Must(r, r.Append(runfolder.SinceLine(at(seconds).UnixNano())))
}

// frame returns the frame at that time, with its white space folded.
func (r recording) frame(seconds float64) string {
	r.watcher.nextSummary = time.Time{}
	testkit.Must(r, r.watcher.Update(at(seconds)))
	var out strings.Builder
	testkit.Must(r, r.watcher.Draw(&out, 62, 24))
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestOpenCallsHaveAnAgeAPhaseAndASilence(t *testing.T) {
	r := record(t)
	streaming := past(work.Queue, work.Send, work.FirstByte, work.FirstToken)
	r.add(
		drawn{1, 2, "wire", 1, 9, model("stalled", append(streaming, names.LastByteKey.Float64(2000))...)},
		drawn{1, 3, "wire", 2, 9, model("flowing", append(streaming, names.LastByteKey.Float64(6950))...)},
		drawn{1, 4, "wire", 3, 9, model("thinking", past(work.Queue, work.Send, work.FirstByte)...)},
		drawn{1, 5, "wire", 4, 9, model("silent", past(work.Queue, work.Send)...)},
		drawn{1, 6, "wire", 5, 9, model("queued", past()...)},
		drawn{1, 7, "execute_tool test\x1b[2J", 6, 9, openTool},
	)
	frame := r.frame(10)
	testkit.Has(t, frame, "running", "6 open calls", "stalled 9.00 s stream 7.00 s", "flowing 8.00 s stream 50.0 ms",
		"thinking 7.00 s first_token 6.70 s", "silent 6.00 s first_byte -", "queued 5.00 s queue -", "4.00 s tool -")
	testkit.Lacks(t, frame, "\x1b")
}

func TestTheTurnIsWholeAndTheBarHasTheLastMinute(t *testing.T) {
	r := record(t)
	r.add(drawn{1, 1, "first", 0, 5, tool},
		drawn{2, 1, "second", 10, 99, []attribute.KeyValue{stillOpen}},
		drawn{2, 2, "wire", 10, 55, model("big",
			append(past(work.Queue)[:1:1], attribute.Int("gen_ai.usage.input_tokens", 1200))...)},
		drawn{2, 3, "execute_tool search", 70, 85, tool},
		drawn{2, 4, "execute_tool search", 70, 99, openTool})
	graph := strings.Repeat("1", 15) + strings.Repeat(".", 15) + strings.Repeat("2", 15) + strings.Repeat("1", 15)
	testkit.Has(t, r.frame(100), "current turn second 90.00 s active 3 calls 1,200 tokens in",
		"wire 45.00 s tool 30.00 s other 15.00 s",
		"last minute", "tool 30.00 s wire 15.00 s other 15.00 s", "most: search 30.00 s big 15.00 s", "peak 2 ["+graph+"]")

	r.add(drawn{2, 4, "execute_tool search", 70, 101, tool}, drawn{2, 1, "second", 10, 101, nil})
	testkit.Has(t, r.frame(200), "No call is open", "last turn second 91.00 s active", "idle 60.00 s", "peak 0")
}

func TestAToolThatWasAskedForIsShownUntilItIsAnswered(t *testing.T) {
	r := record(t)
	r.add(drawn{1, 1, "run agent", 0, 3, []attribute.KeyValue{names.PassKey.Int(1), stillOpen}},
		drawn{1, 2, "wire", 1, 2, model("big", names.ToolsAskedKey.StringSlice([]string{"Read", "Bash", "Read"}))})
	testkit.Has(t, r.frame(4), "Bash + Read 2.00 s tool (inferred)", "current turn")
	r.add(drawn{1, 3, "wire", 5, 6, model("big", names.ToolsAskedKey.StringSlice(nil))})
	testkit.Has(t, r.frame(7), "No call is open")
}

func TestItFollowsRollsAndNewRuns(t *testing.T) {
	r := record(t)
	testkit.Has(t, r.frame(0), "waiting")
	r.add(drawn{1, 1, "execute_tool a", 0, 1, openTool})
	testkit.Has(t, r.frame(1), "1 open call")
	r.add(drawn{1, 1, "execute_tool a", 0, 2, tool})
	r.rollOn(2)
	r.add(drawn{2, 1, "execute_tool b", 2, 5, tool})
	r.rollOn(5)
	r.add(drawn{3, 1, "execute_tool c", 5, 6, tool})
	for _, watcher := range []*Watcher{r.watcher, New(r.Path)} {
		r.watcher = watcher
		testkit.Has(t, r.frame(7), "No call is open", "most: b 3.00 s a 2.00 s c 1.00 s")
	}

	testkit.Must(t, r.Roll())
	r.add(drawn{4, 1, "execute_tool d", 8, 9, tool})
	testkit.Has(t, r.frame(9), "most: d 1.00 s in flight")
}

func TestHalfALineWaitsAndABadOneIsCounted(t *testing.T) {
	r := record(t)
	text := line(drawn{1, 1, "execute_tool a", 0, 1, tool})
	testkit.Must(t, r.Append(text[:50]))
	testkit.Lacks(t, r.frame(1), "could not be read")
	testkit.Must(t, r.Append(append(text[50:], "{oops\n"...)))
	testkit.Has(t, r.frame(1), "most: a 1.00 s", "1 line of the trace could not be read")
}

func TestTheClockStopsWithTheRecorder(t *testing.T) {
	r := record(t)
	r.add(drawn{1, 1, "execute_tool a", 0, 2, openTool})
	testkit.Has(t, r.frame(300), "running", "a 5m tool")
	testkit.Must(t, r.Close())
	testkit.Has(t, r.frame(301), "stopped without finishing", "1 unfinished call", "a 2.00 s tool")
	testkit.Must(t, os.WriteFile(filepath.Join(r.Path, layout.FileSummary), []byte(`{"format":1,"stages":{}}`), 0o600))
	testkit.Has(t, r.frame(302), "ended, at 2026-01-01 12:00:02")
}

// addSecond writes one second of a service: 100 turns of 10 spans.
func (r recording) addSecond(second int) {
	var spans []drawn
	for turn := range 100 {
		trace, start := 100*second+turn, float64(second)+float64(turn)/100
		for i := range 9 {
			call := drawn{trace, i + 2, fmt.Sprint("execute_tool t", i), start + float64(i)/100, start + float64(i+1)/100, tool}
			if i%2 == 0 {
				call.name, call.attrs = "wire", model("big", past(work.Queue, work.Send, work.FirstByte)[:3]...)
			}
			spans = append(spans, call)
		}
		spans = append(spans, drawn{trace, 1, "turn", start, start + 0.09, nil})
	}
	r.add(spans...)
}

func TestOldSpansAreLetGo(t *testing.T) {
	r := record(t)
	for second := range history/1000 + 5 {
		r.addSecond(second)
	}
	testkit.Has(t, r.frame(1000), "last turn turn 90.0 ms active 9 calls")
	testkit.Equal(t, len(r.watcher.recent.ended), history)
}

func TestAnOldSummarySaysItsAge(t *testing.T) {
	r := record(t)
	r.addSecond(0)
	r.frame(1)
	r.watcher.nextSummary = at(9)
	testkit.Must(t, r.watcher.Update(at(4)))
	var out strings.Builder
	testkit.Must(t, r.watcher.Draw(&out, 80, 24))
	testkit.Has(t, out.String(), "as of 3s ago")
}

// BenchmarkFollow gives the share of a core that 1,000 spans a second take, once the window is full.
func BenchmarkFollow(b *testing.B) {
	r, second := record(b), 0
	for ; second < 60; second++ {
		r.addSecond(second)
	}
	r.frame(60)
	for ; b.Loop(); second++ {
		b.StopTimer()
		r.addSecond(second)
		b.StartTimer()
		for _, half := range []float64{1, 1.5} {
			testkit.Must(b, r.watcher.Update(at(float64(second)+half)))
			testkit.Must(b, r.watcher.Draw(io.Discard, 80, 24))
		}
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N), "%core")
}

func TestBetweenCallsItShowsTheBackoffTheHookAndTheApproval(t *testing.T) {
	r := record(t)
	going := names.OngoingKey.Bool(true)
	r.add(drawn{1, 1, "run agent", 0, 3, []attribute.KeyValue{names.PassKey.Int(1), stillOpen}},
		drawn{1, 2, "terminal", 0, 3, []attribute.KeyValue{names.TerminalKey.Bool(true), going}},
		drawn{1, 3, "wire", 1, 2, model("big", attribute.String("error.type", "429"))})
	testkit.Has(t, r.frame(4), "backoff after 429")
	testkit.Equal(t, r.watcher.Line(), "rate limited, 2 s")

	r.add(drawn{1, 4, "wire", 4, 5, model("big", names.ToolsAskedKey.StringSlice([]string{"Edit"}))})
	testkit.Has(t, r.frame(8), "Edit 3.00 s waiting for you")

	hook := []attribute.KeyValue{names.ProcessKey.String("lint.sh"), names.ProcessHookKey.Bool(true), going}
	r.add(drawn{1, 5, "process lint.sh", 8, 9, hook})
	frame := r.frame(10)
	testkit.Has(t, frame, "lint.sh 2.00 s hook")
	testkit.Lacks(t, frame, "waiting for you")
}

func TestATurnUnderWayIsNotJoinedToTheOneBefore(t *testing.T) {
	r := record(t)
	asks := func(tools ...string) []attribute.KeyValue {
		return model("big", names.ToolsAskedKey.StringSlice(tools))
	}
	r.add(drawn{1, 1, "run agent", 0, 33, []attribute.KeyValue{names.PassKey.Int(1), stillOpen}},
		drawn{1, 2, "terminal", 0, 33, []attribute.KeyValue{names.TerminalKey.Bool(true), names.OngoingKey.Bool(true)}},
		drawn{1, 3, "wire", 1, 2, asks("Edit")}, drawn{1, 4, "wire", 30, 32, asks("Fetch")})
	testkit.Has(t, r.frame(33), "3.00 s active")
	testkit.Equal(t, new(span.Span).Facts(), span.NewDetail())
}
