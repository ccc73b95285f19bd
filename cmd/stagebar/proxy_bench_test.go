package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/stagebar/stagebar/internal/testkit"
)

// bareProxyVariable makes this binary the benchmark's peer: a ReverseProxy to that URL.
const bareProxyVariable = "STAGEBAR_TEST_BARE_PROXY"

func init() {
	if upstream := os.Getenv(bareProxyVariable); upstream != "" {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		fmt.Println("http://" + listener.Addr().String())
		relay := httputil.NewSingleHostReverseProxy(must(url.Parse(upstream)))
		log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex() // Without it, a quick reply can cut the request short.
			relay.ServeHTTP(w, r)
		})))
	}
}

// largeRequest returns a conversation of about 450 kB, which grows with each step.
func largeRequest(step int) []byte {
	const rounds = 100
	const function = `func handle(w http.ResponseWriter, r *http.Request) error {\n\treturn serve(w, \"/\")\n}\n`
	source := strings.Repeat(function, 45)
	body := fmt.Appendf(nil, `{"model":"m","stream":true,"system":"%s","tools":[{"name":"read","description":"%[1]s"}],`+
		`"messages":[{"role":"user","content":"fix the test"}`, source)
	for i := range rounds + step {
		body = fmt.Appendf(body, `,{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"read","input":{}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"%s"}]}`, i, source)
	}
	return append(body, "]}"...)
}

// largeReply returns 1,000 events, of which the second is the first token.
func largeReply() (events []string) {
	add := func(kind, rest string) {
		events = append(events, fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, rest))
	}
	add("message_start", `,"message":{"type":"message","model":"m","usage":{"input_tokens":100000,"output_tokens":1}}`)
	for range 997 {
		add("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"a few words "}`)
	}
	add("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":997}`)
	add("message_stop", "")
	return events
}

// BenchmarkLargeCallThroughTheProxy compares run --proxy with a bare ReverseProxy, each a
// process of its own. A model's events come one by one; all at once is the worst case,
// with no system calls for our reading to hide behind.
func BenchmarkLargeCallThroughTheProxy(b *testing.B) {
	b.Run("one-by-one", func(b *testing.B) { compareProxies(b, largeReply(), byBaseURL) })
	b.Run("all-at-once", func(b *testing.B) { compareProxies(b, []string{strings.Join(largeReply(), "")}, byBaseURL) })
}

// way is how a client reaches the model, and the process of the proxy that it passes, if any.
type way struct {
	client *http.Client
	base   string
	proxy  *exec.Cmd
}

// The ways that are compared.
const ours, peer, direct = 0, 1, 2

func byBaseURL(b *testing.B, upstream *httptest.Server) [3]way {
	upstream.Start()
	s := newShell(b)
	run, base := s.startProxiedRun("--proxy BASE_URL="+upstream.URL, "BASE_URL")
	bare, bareBase := s.with(bareProxyVariable + "=" + upstream.URL).start()
	client := http.DefaultClient
	return [3]way{{client, base, run}, {client, bareBase, bare}, {client, upstream.URL, nil}}
}

func compareProxies(b *testing.B, writes []string, start func(*testing.B, *httptest.Server) [3]way) {
	arrived := make(chan struct{}, 1)
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, text := range writes {
			_, _ = io.WriteString(w, text)
			w.(http.Flusher).Flush()
			<-arrived
		}
	}))
	b.Cleanup(upstream.Close)
	call := func(by way, request []byte) (firstToken float64) {
		start := time.Now()
		res := must(by.client.Post(by.base+"/v1/messages", "application/json", bytes.NewReader(request)))
		defer res.Body.Close()
		in := bufio.NewReader(res.Body)
		for _, text := range writes {
			for event := range strings.SplitAfterSeq(text, "\n\n") {
				must(in.Discard(len(event)))
				if firstToken == 0 && strings.Contains(event, "text_delta") {
					firstToken = time.Since(start).Seconds() * 1e3
				}
			}
			arrived <- struct{}{}
		}
		must(io.Copy(io.Discard, in))
		return firstToken
	}

	const steps = 20
	ways := start(b, upstream)
	for _, by := range ways { // From here on each has a connection to keep.
		call(by, largeRequest(0))
	}
	var requests [][]byte
	for step := range steps {
		requests = append(requests, largeRequest(step))
	}
	before := [2]float64{cpuSeconds(ways[ours].proxy), cpuSeconds(ways[peer].proxy)}
	var firstTokens [3][]float64
	for b.Loop() {
		for _, request := range requests {
			for i, by := range ways {
				firstTokens[i] = append(firstTokens[i], call(by, request))
			}
		}
	}
	spent, peerSpent := cpuSeconds(ways[ours].proxy)-before[ours], cpuSeconds(ways[peer].proxy)-before[peer]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent/peerSpent, "cpu/peer")
	b.ReportMetric(1e3*peerSpent/float64(b.N*steps), "peer-cpu-ms")
	b.ReportMetric(median(firstTokens[ours])-median(firstTokens[peer]), "first-token-added-ms")
	b.ReportMetric(median(firstTokens[ours])-median(firstTokens[direct]), "first-token-over-direct-ms")
	b.ReportMetric(float64(len(requests[steps/2]))/1e3, "request-kB")
}

// startProxiedRun starts run around a command that stays until the benchmark ends. It returns one of its variables.
func (s shell) startProxiedRun(flags, variable string) (cmd *exec.Cmd, value string) {
	cmd = s.command(underRun(flags, "print="+variable, "cat")...)
	cmd.Stdin = nil
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait() // The benchmark's context has killed it.
	})
	return cmd, strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
}

func cpuSeconds(cmd *exec.Cmd) float64 {
	times := must(must(process.NewProcess(int32(cmd.Process.Pid))).Times())
	return times.User + times.System
}
