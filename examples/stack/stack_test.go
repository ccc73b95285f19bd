//go:build stack

package stack

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "agent" {
		calls, _ := strconv.Atoi(os.Args[4])
		agent(os.Args[2], os.Args[3], calls)
		return
	}
	testkit.Isolate()
	os.Exit(m.Run())
}

// agent makes some calls at once for each line of its input, all in one trace.
func agent(dir, url string, calls int) {
	shutdown, err := exporters.Setup(context.Background(), dir)
	if err != nil {
		log.Fatal(err)
	}
	ctx, turn := otel.Tracer("agent").Start(context.Background(), "turn")
	fmt.Println(turn.SpanContext().TraceID())
	client := &http.Client{Transport: otelocc.NewTransport(nil)}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var all sync.WaitGroup
		for range calls {
			all.Go(func() {
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"model":"m","stream":true}`))
				if res, err := client.Do(req); err == nil {
					_, _ = io.Copy(io.Discard, res.Body)
					_ = res.Body.Close()
				}
			})
		}
		all.Wait()
	}
	turn.End()
	_ = shutdown(context.Background()) // The tests read the losses from the summary.
}

// startAgent returns its trace's id, its input, and a function that lets it end.
func (s *stack) startAgent(t *testing.T, dir, url string, calls int, env ...string) (string, io.Writer, func()) {
	self, _ := os.Executable()
	cmd := s.command(self, "agent", dir, url, fmt.Sprint(calls))
	cmd.Env = append(append(cmd.Env, "OTEL_METRIC_EXPORT_INTERVAL=200"), env...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	testkit.Must(t, cmd.Start())
	id, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.Must(t, err)
	return strings.TrimSpace(id), stdin, func() {
		_ = stdin.Close()
		testkit.Must(t, cmd.Wait())
	}
}

func (s *stack) folder(t *testing.T, name string) testkit.Folder {
	return testkit.Folder{T: t, Dir: filepath.Join(s.dir, name)}
}

// awaitSpans returns a trace's spans once Jaeger has n of them.
func (s *stack) awaitSpans(t *testing.T, id string, n int) (spans gjson.Result) {
	testkit.Eventually(t, fmt.Sprint(n, " spans in Jaeger"), func() bool {
		spans = gjson.Get(get(t, s.url("JAEGER_UI")+"/api/traces/"+id), "data.0.spans")
		return len(spans.Array()) >= n
	})
	return spans
}

func (s *stack) sameTables(t *testing.T, local string, input ...string) {
	s.run(t, "stagebar", append([]string{"report", "--out", "rebuilt"}, input...)...)
	for _, name := range []string{"pack_graph.csv", "occupancy.csv", "calls.csv"} {
		testkit.Equal(t, s.folder(t, "rebuilt").Text(name), s.folder(t, local).Text(name))
	}
}

var occupancy = regexp.MustCompile(`(?m)^stagebar_occupancy\{.*stagebar_stage="wire".*\} (\d+)`)

func TestRealStack(t *testing.T) {
	s := newStack(t, "jaeger", "collector", "existing", "stagebar")
	s.serve("jaeger", configs("examples/stack/jaeger/config.yaml"), "JAEGER", "JAEGER_UI")
	stopCollector := s.collector()

	testkit.Write(t, s.dir, "main.go", "package main\n")
	s.run(t, "existing")
	id := s.folder(t, "stagebar-out").Table("calls.csv").Only(t)["trace_id"]

	t.Run("the stages are in Jaeger under the agent's root", func(t *testing.T) {
		spans := s.awaitSpans(t, id, 6)
		root := spans.Get(`#(operationName=="fix the bug").spanID`).Str
		for _, stage := range []string{"walk", "pack", "wire", "apply"} {
			parent := spans.Get(`#(operationName=="` + stage + `").references.0.spanID`).Str
			if root == "" || parent != root {
				t.Errorf("the parent of %s is %q, and the root is %q", stage, parent, root)
			}
		}
	})
	t.Run("the CSV from Jaeger equals the local one", func(t *testing.T) {
		s.sameTables(t, "stagebar-out", s.url("JAEGER_UI")+"/trace/"+id)
		s.sameTables(t, "stagebar-out", s.url("JAEGER_UI"), "--service", "unknown_service:existing")
	})
	t.Run("the CSV from the Collector's file equals the local one", func(t *testing.T) {
		testkit.Eventually(t, "the file", func() bool {
			return strings.HasSuffix(testkit.Read(t, s.env["STAGEBAR_TRACE_FILE"]), "\n")
		})
		s.sameTables(t, "stagebar-out", s.env["STAGEBAR_TRACE_FILE"])
	})

	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}))
	defer server.Close()
	defer server.CloseClientConnections()

	t.Run("occupancy sums over two processes", func(t *testing.T) {
		_, first, endFirst := s.startAgent(t, "first", server.URL, 2)
		_, second, endSecond := s.startAgent(t, "second", server.URL, 3,
			"OTEL_EXPORTER_OTLP_ENDPOINT="+s.url("OTLP_GRPC"), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
		fmt.Fprintln(io.MultiWriter(first, second))
		sumsTo := func(want int) {
			testkit.Eventually(t, fmt.Sprint("an occupancy of ", want), func() bool {
				sum, series := 0, occupancy.FindAllStringSubmatch(get(t, s.url("PROMETHEUS")+"/metrics"), -1)
				for _, match := range series {
					n, _ := strconv.Atoi(match[1])
					sum += n
				}
				return len(series) == 2 && sum == want
			})
		}
		sumsTo(5)
		close(release)
		sumsTo(0)
		endFirst()
		endSecond()
	})

	t.Run("push fills the gap that a stopped Collector left", func(t *testing.T) {
		id, input, end := s.startAgent(t, "gap", server.URL, 2)
		fmt.Fprintln(input)
		s.awaitSpans(t, id, 4)
		stopCollector()
		fmt.Fprintln(input)
		end()
		testkit.Equal(t, s.folder(t, "gap").Summary("[spans,lost]"), `[9,{"local":0,"forward":5}]`)

		s.collector()
		testkit.Has(t, s.run(t, "stagebar", "push", "gap"), "9 spans sent")
		s.awaitSpans(t, id, 9)
		s.sameTables(t, "gap", s.url("JAEGER_UI")+"/trace/"+id)
	})
}
