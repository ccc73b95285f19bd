package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

func underRun(flags string, steps ...string) []string {
	return append(append(strings.Fields("run "+flags), "--", self, "agent"), steps...)
}

func TestTheChildKeepsItsInputOutputAndStatus(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.stdin = "as it is"
	o := s.exits(7, underRun("", "cat", "exit=7", "CANARY-argument")...)
	testkit.Equal(t, o.stdout, "as it is")
	testkit.Has(t, o.stderr, "wall ", "No spans arrived", "--proxy auto")
	testkit.Lacks(t, s.run("stagebar-out").Text("trace.jsonl"), "CANARY")
	testkit.Has(t, s.exits(0, underRun("--proxy auto", "cat")...).stderr, "model hosts of Anthropic", "--proxy VAR=URL")
	s.refuses(127, "not found", "run", "no-such-command-anywhere")
}

func TestTheReceiverTakesEachProtocolAndPassesAllOn(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"grpc", "http/protobuf", "http/json"} {
		collector := testkit.NewCollector(t)
		s := newShell(t).with("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
			"OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_EXPORTER_OTLP_HEADERS=x-team=a")
		s.with("BASE_URL=" + s.mock() + "/v1").ok(underRun("", "otel", "chat", "tool=search")...)

		run := s.run("stagebar-out")
		testkit.Equal(t, run.Summary("[spans,wire.calls,tool.calls,lost.forward]"), "[3,1,1,0]")
		testkit.Lacks(t, run.Text("trace.jsonl")+run.Text("report.txt"), "CANARY", "slowest turns")
		testkit.Equal(t, collector.Names(), []string{"chat", "execute_tool search", "run " + filepath.Base(self)})
		testkit.Has(t, collector.Text(), "CANARY-prompt", "stagebar.occupancy")
		for _, req := range collector.Requests() {
			testkit.Equal(t, req.Header.Get("X-Team"), "a")
		}
	}
}

func TestASamplerThatForwardsNothingLeavesTheRunWhole(t *testing.T) {
	t.Parallel()
	collector := testkit.NewCollector(t)
	s := newShell(t).with("OTEL_TRACES_SAMPLER=parentbased_always_off")
	s.ok(underRun("--otlp "+collector.URL, "otel", "tool=search")...)
	testkit.Equal(t, []any{s.run("stagebar-out").Summary("tool.calls"), len(collector.Spans())}, []any{"1", 0})
}

func TestTheProxyCountsACallOnceAndRecordsNoKey(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	proxy := "--proxy BASE_URL=" + s.mock("--first-token", "30ms") + "/v1"
	for _, first := range []string{"none", "otel"} {
		s.ok(underRun(proxy+" --runs 3 --warmup 1 --setting a=b", first, "chat", "chat")...)
		run := s.run("stagebar-out")
		testkit.Equal(t, run.Summary("[wire.calls,wire.output_tokens,passes.count,settings]"), `[2,40,3,{"a":"b"}]`)
		if firstToken, other := run.Stage("wire.first_token"), run.Stage("other"); firstToken <= 0 || other <= 0 {
			t.Errorf("wire.first_token is %v ms and other is %v ms, want both above 0", firstToken, other)
		}
		testkit.Equal(t, strings.Count(run.Text("trace.jsonl"), `"name":"wire"`), 6)
		testkit.Lacks(t, run.Text("trace.jsonl"), "CANARY")
	}
}

func TestProxyAutoTakesOnlyVariablesThatAreSet(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	upstream := s.mock() + "/v1"
	args := underRun("--proxy auto", "print=OPENAI_BASE_URL", "print=ANTHROPIC_BASE_URL")
	o := s.with("OPENAI_BASE_URL="+upstream, "ANTHROPIC_BASE_URL=").exits(0, args...)
	if want := regexp.MustCompile(`^http://127\.0\.0\.1:\d+/v1\n\n$`); !want.MatchString(o.stdout) {
		t.Errorf("the agent printed %q, want a match for %s", o.stdout, want)
	}
	testkit.Lacks(t, o.stdout, upstream)
	testkit.Has(t, o.stderr, "set OPENAI_BASE_URL (a proxy to 127.0.0.1:", "No request came through the proxy")
}

func TestPromptsAreWeighedUnlessAskedNotTo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	proxy := "--proxy BASE_URL=" + s.mock() + "/v1"
	for flag, unknown := range map[string]bool{"": false, "--no-prompts": true} {
		s.ok(underRun(proxy+" "+flag, "chat")...)
		call := s.run("stagebar-out").Table("calls.csv").Only(t)
		testkit.Equal(t, []any{call["prompt_bytes"] == "", call["output_tokens"]}, []any{unknown, "20"})
	}
}

func TestWebPagesReachNeitherServer(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, variable := range []string{"BASE_URL", "OTEL_EXPORTER_OTLP_ENDPOINT"} {
		upstream := testkit.NewCollector(t)
		url, finish := s.holdRun("--proxy BASE_URL="+upstream.URL, variable)
		for _, disguise := range []func(*http.Request){
			func(r *http.Request) { r.Host = "page.example" },
			func(r *http.Request) { r.Header.Set("Origin", "https://page.example") },
		} {
			req := must(http.NewRequest(http.MethodPost, url+"/v1/traces", nil))
			disguise(req)
			res := must(http.DefaultClient.Do(req))
			_ = res.Body.Close()
			testkit.Equal(t, []int{res.StatusCode, len(upstream.Requests())}, []int{http.StatusForbidden, 0})
		}
		finish()
	}
}

// holdRun starts a child that prints a variable, and stays until its input closes.
func (s shell) holdRun(flags, variable string) (value string, finish func() string) {
	return s.hold(underRun(flags, "print="+variable, "cat"))
}

func (s shell) hold(args []string) (line string, finish func() string) {
	cmd := s.command(args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = nil, &stderr
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	testkit.Must(s.t, cmd.Start())
	return strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))), func() string {
		_ = stdin.Close()
		testkit.Must(s.t, cmd.Wait())
		return stderr.String()
	}
}

func TestTheProxyRelaysAtOnceAndUnchanged(t *testing.T) {
	t.Parallel()
	next := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "websocket" {
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.CopyN(conn, buffered, 4)
			return
		}
		fmt.Fprintln(w, r.RequestURI, r.Header)
		w.(http.Flusher).Flush()
		<-next
	}))
	defer upstream.Close()
	s := newShell(t)
	base, finish := s.holdRun("--proxy BASE_URL="+upstream.URL+"/v1", "BASE_URL")
	address := strings.TrimSuffix(strings.TrimPrefix(base, "http://"), "/v1")
	send := func(request string) (net.Conn, *bufio.Reader, *http.Response) {
		conn := must(net.Dial("tcp", address))
		t.Cleanup(func() { _ = conn.Close() })
		fmt.Fprintf(conn, "%s\r\nHost: %s\r\n\r\n", request, address)
		in := bufio.NewReader(conn)
		return conn, in, must(http.ReadResponse(in, nil))
	}

	_, _, res := send("GET /v1/a%2Fb?x=1;y HTTP/1.1\r\nX-Key: k")
	testkit.Equal(t, must(bufio.NewReader(res.Body).ReadString('\n')), "/v1/a%2Fb?x=1;y map[X-Key:[k]]\n")
	close(next)
	conn, in, res := send("GET /v1/live HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket")
	fmt.Fprint(conn, "ping")
	testkit.Equal(t, []any{res.StatusCode, readAll(t, in)}, []any{101, "ping"})
	_, _, res = send("GET " + upstream.URL + "/other HTTP/1.1")
	testkit.Equal(t, res.StatusCode, http.StatusForbidden)
	finish()
	testkit.Equal(t, s.run("stagebar-out").Summary("wire.calls"), "2")
}

func TestTheReceiverRefusesAndGoesOn(t *testing.T) {
	t.Parallel()
	collector := testkit.NewCollector(t)
	s := newShell(t).with("OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL)
	url, finish := s.holdRun("", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"/v1/traces", strings.Repeat(zipped(strings.Repeat(" ", 1<<20)), 65), 413},
		{"/v1/traces", zipped(strings.Repeat("[", 9999)), 400},
		{"/v1/traces", zipped("{oops"), 400}, {"/other", "", 404}, {"/v1/traces", zipped(manyCalls(20)), 200},
		{
			"/v1/traces",
			zipped(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"untimed","spanId":"0000000000000001"}]}]}]}`), 200,
		},
		{
			"/v1/logs", zipped(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"a log line"}}]}]}]}`), 200,
		},
	} {
		req := must(http.NewRequest(http.MethodPost, url+c.path, strings.NewReader(c.body)))
		req.Header = http.Header{"Content-Type": {"application/json; charset=utf-8"}, "Content-Encoding": {"gzip"}}
		res := must(http.DefaultClient.Do(req))
		_ = res.Body.Close()
		testkit.Equal(t, res.StatusCode, c.status)
	}
	testkit.Has(t, finish(), "over the limit of 64 MiB", "nested deeper", `"/other"`, "refused 4 requests")
	testkit.Equal(t, s.run("stagebar-out").Summary("lost.local"), "1")
	testkit.Has(t, collector.Text(), "a log line")
}

func TestNodeAgents(t *testing.T) {
	dir := filepath.Join(testkit.Root(), "examples", "node")
	_, notInstalled := os.Stat(filepath.Join(dir, "node_modules"))
	if _, noNode := exec.LookPath("node"); (notInstalled != nil || noNode != nil) && os.Getenv("STAGEBAR_FULL") == "" {
		t.Skip("this needs node, and npm ci in examples/node")
	}
	s := newShell(t).with("OPENAI_API_KEY=CANARY")
	base := "OPENAI_BASE_URL=" + s.mock("--first-token", "50ms") + "/v1"
	for name, c := range map[string]struct {
		script, flags, tools string
	}{
		"proxy":    {"plain.js", "--proxy " + base, "0"},
		"receiver": {"traced.js", "", "2"},
		"both":     {"traced.js", "--proxy " + base, "2"},
	} {
		args := append(strings.Fields("run --out "+name+" "+c.flags), "--", "node", filepath.Join(dir, c.script))
		out := s.with(base).ok(args...)
		var first, second int
		must(fmt.Sscanf(out, "%d in, 20 out\n%d in, 20 out\n", &first, &second))
		const figures = "[wire.calls,wire.input_tokens,wire.errors,tool.calls,occupancy.peak]"
		testkit.Equal(t, s.run(name).Summary(figures), fmt.Sprintf("[2,%d,0,%s,1]", first+second, c.tools))
		testkit.Lacks(t, s.run(name).Text("trace.jsonl"), "CANARY", "plan the change")
	}
	for _, name := range []string{"proxy", "receiver", "both"} { // Each call takes at least 50 ms.
		if saved := gjson.Parse(s.json("saved_ms", "whatif", name, "--scale", "wire=0")).Num; saved < 95 {
			t.Errorf("%s: with no time on the wire %v ms are saved, want at least 95", name, saved)
		}
	}
	testkit.Has(t, gjson.Parse(s.run("both").Summary(`findings.#(id=="serial").next`)).Str, "overlap search and fetch")
}
