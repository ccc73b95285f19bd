package capture_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/testkit"
)

// configFor returns a session's configuration for an agent that takes these steps.
func configFor(t *testing.T, stdin io.Reader, steps ...string) capture.Config {
	program, err := os.Executable()
	testkit.Must(t, err)
	args := append([]string{program, agentArgument}, steps...)
	return capture.Config{
		Child: capture.NewChild(args, stdin, os.Stdout, os.Stderr), Preset: presets.Read(args, presets.Options{}),
		Tape: tape.None, Warn: func(text string) { t.Log(text) },
	}
}

// modelRoute starts a model, and returns a route to it with the count of its requests.
func modelRoute(t *testing.T) ([]proxy.Route, *atomic.Int64) {
	var requests atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"model":"m","choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":40,"completion_tokens":2}}`)
	}))
	t.Cleanup(model.Close)
	route, err := proxy.Parse(baseURLVariable + "=" + model.URL + "/v1")
	testkit.Must(t, err)
	return []proxy.Route{route}, &requests
}

// recording is an open session with its run folder.
type recording struct {
	*capture.Session
	t        *testing.T
	dir      string
	pipeline *recorder.Pipeline
}

func open(t *testing.T, config capture.Config) recording {
	session, err := capture.Open(config)
	testkit.Must(t, err)
	dir := t.TempDir()
	pipeline, err := recorder.NewPipeline(t.Context(), dir, recorder.Config{}, otlpenv.Targets{})
	testkit.Must(t, err)
	t.Cleanup(func() {
		_ = session.Close() // A test that cares has called finish.
		_ = pipeline.Shutdown(context.Background())
	})
	session.RecordTo(pipeline)
	return recording{session, t, dir, pipeline}
}

// measure runs a pass that is to end well.
func (r recording) measure(number int) {
	exit, err := r.Measure(r.t.Context(), number)
	if err != nil || !exit.OK() {
		r.t.Errorf("pass %d ended with %+v and the error %v", number, exit, err)
	}
}

// finish returns the spans that were recorded, by name.
func (r recording) finish() map[string][]*span.Span {
	testkit.Must(r.t, r.Close())
	testkit.Must(r.t, r.pipeline.Shutdown(r.t.Context()))
	byName := map[string][]*span.Span{}
	for _, s := range r.written() {
		byName[s.Name] = append(byName[s.Name], s)
	}
	return byName
}

// written returns the spans of the whole lines that are on disk now, with each copy of an open one.
func (r recording) written() (spans []*span.Span) {
	text, _ := os.ReadFile(filepath.Join(r.dir, layout.FileTrace)) // It may not be there yet.
	for line := range bytes.Lines(text) {
		if traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line); err == nil {
			spans = append(spans, span.Records{dialect.Read(traces).Spans}.Spans()...)
		}
	}
	return spans
}

// ended returns the spans that have a flag and are not unfinished.
func (r recording) ended(flag span.Flags) []*span.Span {
	return slices.DeleteFunc(r.written(), func(s *span.Span) bool { return !s.Has(flag) || s.Has(span.Unfinished) })
}

func TestEachPassHasARootAndAWarmUpLeavesNothing(t *testing.T) {
	t.Parallel()
	config := configFor(t, nil, "call", "span=work")
	routes, requests := modelRoute(t)
	config.Routes = routes
	r := open(t, config)
	exit, err := r.WarmUp()
	testkit.Must(t, err)
	testkit.Equal(t, exit, capture.Exit{})
	r.measure(1)
	r.measure(2)

	own := r.finish()["work"]
	roots, calls := r.ended(span.Command), r.ended(span.Proxied)
	testkit.Equal(t, requests.Load(), 3)
	if len(roots) != 2 || len(own) != 2 || len(calls) != 2 {
		t.Fatalf("got %d roots, %d own spans and %d calls, want 2 of each", len(roots), len(own), len(calls))
	}
	for i, root := range roots {
		testkit.Equal(t, []uint64{own[i].Parent, calls[i].Parent}, []uint64{root.ID, root.ID})
		testkit.Equal(t, calls[i].Facts().InputTokens.N(), 40)
	}
	testkit.Lacks(t, testkit.Read(t, r.dir, layout.FileTrace), secret)
}

func TestAFailedPassKeepsItsStatus(t *testing.T) {
	t.Parallel()
	r := open(t, configFor(t, nil, "fail"))
	exit, err := r.Measure(t.Context(), 1)
	testkit.Must(t, err)
	testkit.Equal(t, exit, capture.Exit{Code: 3})
	r.finish()
	testkit.Has(t, testkit.Read(t, r.dir, layout.FileTrace), "exit_3")
}

func TestAReplayAsksNoServerAndFailsAPassThatLeavesTheTape(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tape")
	routes, requests := modelRoute(t)
	pass := func(mode tape.Mode, steps ...string) error {
		config := configFor(t, nil, steps...)
		config.Routes, config.Tape = routes, mode
		_, err := open(t, config).Measure(t.Context(), 1)
		return err
	}
	recording, err := tape.Record(path)
	testkit.Must(t, err)
	testkit.Must(t, pass(recording, "call"))
	player, err := tape.Play(path, 0)
	testkit.Must(t, err)
	testkit.Must(t, pass(player, "call"))
	testkit.Has(t, fmt.Sprint(pass(player, "call", "call")), "left the tape")
	testkit.Equal(t, requests.Load(), 1)
}

func TestNotesSayWhatWasNotSeen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		steps string
		proxy bool
		want  []string // a part of each note
	}{
		"all was seen":      {steps: "call span=work", proxy: true},
		"no spans":          {want: []string{"Turn its OTLP export on"}},
		"an idle proxy":     {steps: "span=work", proxy: true, want: []string{"No request came through the proxy"}},
		"a missing parent":  {steps: "orphan=work", want: []string{"exited before it sent its last spans"}},
		"a refused request": {steps: "garbage span=work", want: []string{"refused 1 request whole"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configFor(t, nil, strings.Fields(c.steps)...)
			if c.proxy {
				config.Routes, _ = modelRoute(t)
			}
			r := open(t, config)
			r.measure(1)
			notes := r.Notes()
			if len(notes) != len(c.want) {
				t.Fatalf("got the notes %q, want %q", notes, c.want)
			}
			testkit.Has(t, strings.Join(notes, " "), c.want...)
		})
	}
}

func TestOnlyWhatWasBeingSentAlreadyIsRelayedUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		byFlag, turnedOnByUs bool
		has, lacks           []string
	}{
		"the user's own collector": {has: []string{"work", secret, "a log"}},
		"turned on by a preset":    {turnedOnByUs: true, has: []string{"work"}, lacks: []string{secret, "a log"}},
		"named by --otlp":          {byFlag: true, has: []string{"work"}, lacks: []string{secret, "a log"}},
	} {
		t.Run(name, func(t *testing.T) {
			collector, flag := testkit.NewCollector(t), ""
			if c.byFlag {
				flag = collector.URL
			} else {
				t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
			}
			targets, err := otlpenv.ReadTargets(flag)
			testkit.Must(t, err)
			config := configFor(t, nil, "span=work", "log")
			config.Collectors, err = capture.ReadCollectors(targets.Traces, c.byFlag)
			testkit.Must(t, err)
			config.Preset.SetVariable(nil, receiverVariable, presets.ReceiverURL)
			config.Preset.OurTraces, config.Preset.OurLogs = c.turnedOnByUs, c.turnedOnByUs

			r := open(t, config)
			r.measure(1)
			testkit.Equal(t, len(r.finish()["work"]), 1)
			testkit.Has(t, collector.Text(), c.has...)
			testkit.Lacks(t, collector.Text(), c.lacks...)
		})
	}
}

// If stagebar is killed, the provisional span stands. If not, the real one must replace it.
func TestARunningProgramIsOnDiskBeforeThePassEnds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("processes are followed only on Linux")
	}
	t.Parallel()
	stdin, keyboard, err := os.Pipe()
	testkit.Must(t, err)
	defer stdin.Close()
	config := configFor(t, stdin, "hook=AGENT_HOOK")
	config.Processes, config.Traits = true, processes.Traits{HookVariables: []string{"AGENT_HOOK"}}
	r := open(t, config)
	var pass sync.WaitGroup
	defer pass.Wait()
	defer keyboard.Close()
	pass.Go(func() { r.measure(1) })

	var provisional *span.Span
	testkit.Eventually(t, "a provisional span of cat", func() bool {
		for _, s := range r.written() {
			if s.Name == "cat" && s.Has(span.Unfinished) {
				provisional = s
			}
		}
		return provisional != nil
	})
	testkit.Must(t, keyboard.Close())
	pass.Wait()
	r.finish()

	final := r.ended(span.Process)
	if len(final) != 1 || final[0].ID != provisional.ID {
		t.Fatalf("got the processes %+v, want one with the id %d", final, provisional.ID)
	}
	testkit.Has(t, testkit.Read(t, r.dir, layout.FileTrace), string(names.ProcessHookKey))
}
