package main

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy/authority"
	"github.com/stagebar/stagebar/internal/testkit"
)

// These are for Linux, since the test agent is in Go, which elsewhere reads no SSL_CERT_FILE.

const (
	modelHost, otherHost = "model.invalid", "other.invalid"
	readModel            = "--proxy https://" + modelHost
)

// office is a network in which both hosts are behind the user's own proxy, under a private authority.
type office struct {
	shell
	requests atomic.Int64
	temp     string
}

func newOffice(t testing.TB, serve http.HandlerFunc) *office {
	o := &office{temp: t.TempDir()}
	certificate, root, err := authority.Issue([]string{modelHost, otherHost})
	testkit.Must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests.Add(1)
		serve(w, r)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	var tunnels proxy.Tunnels
	forward := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		tunnels.Join(client, must(net.Dial("tcp", server.Listener.Addr().String())))
	}))
	t.Cleanup(func() {
		forward.Close()
		server.CloseClientConnections()
		server.Close()
	})
	o.shell = newShell(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})))
	o.shell = o.with("HTTPS_PROXY="+forward.URL, "https_proxy=", "NO_PROXY=", "no_proxy=", "TMPDIR="+o.temp,
		"SSL_CERT_FILE="+filepath.Join(o.dir, "ca.pem"), "BASE_URL=https://"+modelHost+"/v1", "HOME="+o.dir)
	return o
}

func answer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"choices":[{"finish_reason":"tool_calls",`+
		`"message":{"tool_calls":[{"id":"a","function":{"name":"look"}}]}}],`+
		`"usage":{"prompt_tokens":40,"completion_tokens":2}}`)
}

// allText returns every file below some folders.
func allText(t *testing.T, dirs ...string) (text string) {
	for _, dir := range dirs {
		testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path) // It may have gone since.
				text += string(data)
			}
			return err
		}))
	}
	return text
}

func TestHTTPSMeasuresACommandAsItIs(t *testing.T) {
	t.Parallel()
	o := newOffice(t, answer)
	other := fmt.Sprintf("sh=BASE_URL=https://%s %q agent chat", otherHost, self)
	out := o.exits(0, underRun(readModel, other, "loop", "print=BASE_URL")...)
	testkit.Equal(t, out.stdout, "https://model.invalid/v1\n")
	first, _, _ := strings.Cut(out.stderr, "\n")
	testkit.Equal(t, first, "stagebar: through HTTPS_PROXY, reading model.invalid; any other host passes unread")
	run := o.run("stagebar-out")
	// The second reply's tool gets no answer, and still counts.
	testkit.Equal(t, run.Summary("[wire.calls,wire.input_tokens,tool.calls]"), "[2,80,2]")
	testkit.Has(t, out.stderr, "asked for 1 tool call that no request answered")
	testkit.Equal(t, len(run.Table("calls.csv").Where("kind", "model").Where("prompt_bytes", "")), 0)
	testkit.Equal(t, o.requests.Load(), int64(3))
	testkit.Lacks(t, allText(t, run.Dir), otherHost, "CANARY")
}

func TestHTTPSWritesNoKeyAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	o := newOffice(t, answer)
	before := testkit.Read(t, o.dir, "ca.pem")
	url, finish := o.hold(underRun(readModel+" --proxy https --record tape", "chat", "print=HTTPS_PROXY", "cat"))
	credential := regexp.MustCompile(`:(\w{20,})@127`).FindStringSubmatch(url)[1]
	for _, kind := range regexp.MustCompile(`BEGIN .*\n`).FindAllString(allText(t, o.temp), -1) {
		testkit.Equal(t, kind, "BEGIN CERTIFICATE-----\n")
	}
	testkit.Has(t, allText(t, o.temp), before)
	testkit.Lacks(t, finish()+allText(t, o.dir), "PRIVATE KEY", credential, "CANARY-key")
	testkit.Equal(t, len(must(os.ReadDir(o.temp))), 0)
	testkit.Equal(t, testkit.Read(t, o.dir, "ca.pem"), before)
}

func TestATapeIsRecordedAndReplayedThroughHTTPS(t *testing.T) {
	t.Parallel()
	o := newOffice(t, answer)
	o.ok(underRun(readModel+" --record tape", "loop")...)
	// With a proxy of the user's that is not there, not even a handshake can reach the server.
	o.with("HTTPS_PROXY=http://127.0.0.1:1").ok(underRun(readModel+" --replay tape --runs 2", "loop")...)
	testkit.Equal(t, o.run("stagebar-out").Summary("[wire.calls,wire.input_tokens]"), "[2,80]")
	testkit.Equal(t, o.requests.Load(), int64(2))
}

func TestAutoReadsAVariablesHostAndNamesOneThatItMissed(t *testing.T) {
	t.Parallel()
	o := newOffice(t, answer)
	named := o.with("OPENAI_BASE_URL=https://" + modelHost)
	// With a tape it must not get past the proxy, whatever it makes of HTTPS_PROXY.
	taped := named.try(underRun("--proxy auto --record tape", "print=OPENAI_BASE_URL")...)
	testkit.Has(t, taped.stdout, "http://127.0.0.1:")
	out := named.exits(0, underRun("--proxy auto", "chat", "print=OPENAI_BASE_URL")...)
	testkit.Equal(t, out.stdout, "https://model.invalid\n")
	testkit.Equal(t, o.run("stagebar-out").Summary("wire.calls"), "1")
	testkit.Lacks(t, out.stderr, "no model call")

	out = o.exits(0, underRun("--proxy auto --out missed", "chat")...)
	testkit.Has(t, out.stderr, "no model call came through the proxy", "name the host: --proxy https://model.invalid")
	testkit.Lacks(t, allText(t, o.run("missed").Dir), modelHost)

	out = o.with("NO_PROXY="+modelHost, "GROQ_BASE_URL=x").exits(0, underRun(readModel, "print=NO_PROXY")...)
	testkit.Equal(t, out.stdout, "model.invalid,127.0.0.1,localhost\n")
	testkit.Has(t, out.stderr, "model.invalid, which is in your NO_PROXY", `--proxy GROQ_BASE_URL="$GROQ_BASE_URL"`)
}

func freeAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	testkit.Must(t, listener.Close())
	return listener.Addr().String()
}

func TestAFixedPortWithNoCommandRunsUntilCtrlC(t *testing.T) {
	s := newShell(t)
	upstream, address := s.mock(), freeAddress(t)
	route := address + "=" + upstream + "/v1"
	cmd := s.command("run", "--proxy", route)
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	testkit.Must(t, cmd.Start())
	testkit.Has(t, must(stderr.ReadString('\n')), "http://"+address+" stands for "+upstream)
	testkit.Eventually(t, "the run to begin", func() bool {
		trace, _ := os.ReadFile(filepath.Join(s.dir, "stagebar-out", "trace.jsonl"))
		return strings.Contains(string(trace), "run proxy")
	})
	s.refuses(1, address+" is in use", "run", "--out", "second", "--proxy", route)
	s.with("BASE_URL=http://"+address+"/v1").ok("agent", "chat")
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	report := readAll(t, stderr)
	testkit.Must(t, cmd.Wait())
	testkit.Has(t, report, "1 model call", "idle")
	testkit.Lacks(t, report, "start-up", "No spans")
}

func TestWrongProxiesAreRefused(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, cause := range map[string]string{
		"0.0.0.0:4141=http://a -- true":                 "only on loopback",
		":4141=http://a -- true":                        "only on loopback",
		"example.invalid:4141=http://a":                 "only on loopback",
		"127.0.0.1:0=http://a":                          "from 1 to 65535",
		"localhost:4141=http://127.0.0.1:4141/v1":       "send to itself",
		"https://*.invalid -- true":                     "https://HOST[:PORT]",
		"https":                                         "takes a command",
		"127.0.0.1:4141=http://a --runs 2":              "need a command",
		"127.0.0.1:4141=http://a --proxy BASE=http://a": "takes a command",
	} {
		s.refuses(2, cause, strings.Fields("run --proxy "+line)...)
	}
}

// leaveBehind returns a step that starts the test agent in the background, and waits until it has begun.
func leaveBehind(steps string) string {
	return fmt.Sprintf(`sh=(%q agent %s; echo $? > ended) </dev/null >child.out 2>&1 & `+
		`while [ ! -e begun ]; do sleep .01; done`, self, steps)
}

func (o *office) wantKeeperToEnd(stderr string) {
	o.t.Helper()
	testkit.Eventually(o.t, "the child to end well", func() bool {
		status, _ := os.ReadFile(filepath.Join(o.dir, "ended"))
		return len(status) > 0
	})
	testkit.Equal(o.t, testkit.Read(o.t, o.dir, "child.out")+testkit.Read(o.t, o.dir, "ended"), "0\n")
	keeper := regexp.MustCompile(`passes traffic on unread.*: kill (\d+)`).FindStringSubmatch(stderr)
	if keeper == nil {
		o.t.Fatal("no word of the keeper in " + stderr)
	}
	testkit.Eventually(o.t, "the keeper to end by itself", func() bool {
		args, _ := os.ReadFile("/proc/" + keeper[1] + "/cmdline")
		return len(args) == 0
	})
	testkit.Equal(o.t, len(must(os.ReadDir(o.temp))), 0)
}

// waitForGo also ends when a test that has failed removes its folder.
const waitForGo = `'sh=touch begun; while [ -e begun ] && [ ! -e go ]; do sleep .02; done'`

func TestAChildThatOutlivesTheAgentKeepsItsModel(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"gate": readModel, "route": "--proxy BASE_URL=https://" + modelHost} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t, answer)
			out := o.exits(0, underRun(flags, leaveBehind("chat "+waitForGo+" chat"))...)
			testkit.Write(t, o.dir, "go", "") // So run has returned while the child lives.
			o.wantKeeperToEnd(out.stderr)
			testkit.Equal(t, []any{o.requests.Load(), o.run("stagebar-out").Summary("wire.calls")}, []any{int64(2), "1"})
		})
	}
}

func TestWhatIsUnderWayWhenTheAgentEndsIsNotCut(t *testing.T) {
	t.Parallel()
	// A call that is read keeps run waiting. A tunnel goes to the keeper, so run ends before it.
	for flags, cue := range map[string]string{readModel: "still under way", "--proxy https": "the run is in"} {
		t.Run(cue, func(t *testing.T) {
			t.Parallel()
			arrived, release := make(chan struct{}), make(chan struct{})
			o := newOffice(t, func(w http.ResponseWriter, r *http.Request) {
				close(arrived)
				<-release
				answer(w, r)
			})
			cmd := o.command(underRun(flags, leaveBehind("chat"))...)
			lines := bufio.NewReader(must(cmd.StderrPipe()))
			testkit.Must(t, cmd.Start())
			<-arrived
			testkit.Write(t, o.dir, "begun", "")
			var said string
			for !strings.Contains(said, cue) {
				said += must(lines.ReadString('\n'))
			}
			if flags != readModel {
				testkit.Must(t, cmd.Wait())
			}
			close(release)
			o.wantKeeperToEnd(said)
			_, _ = io.Copy(io.Discard, lines)
			_ = cmd.Wait() // It may have been waited for.
		})
	}
}

func TestAKeeperStopsWhenItIsTold(t *testing.T) {
	t.Parallel()
	o := newOffice(t, answer)
	out := o.exits(0, underRun(readModel, leaveBehind(waitForGo))...)
	pid := must(strconv.Atoi(regexp.MustCompile(`kill (\d+)`).FindStringSubmatch(out.stderr)[1]))
	testkit.Eventually(t, "the keeper to begin", func() bool {
		dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		return dir == "/"
	})
	testkit.Must(t, syscall.Kill(pid, syscall.SIGTERM))
	testkit.Eventually(t, "its files to go", func() bool { return len(must(os.ReadDir(o.temp))) == 0 })
	testkit.Write(t, o.dir, "go", "")
	o.wantKeeperToEnd(out.stderr)
}

func TestAServiceWithNoRequestIsIdle(t *testing.T) {
	s := newShell(t)
	s.ok(underRun("--proxy BASE_URL="+s.mock()+"/v1", "listen", "chat")...)
	if idle := s.run("stagebar-out").Stage("idle"); idle <= 0 {
		t.Errorf("idle is %v ms after a rest of 1.5 s", idle)
	}
}

func TestTheReportSaysWhyTokensAreUnknown(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("--proxy BASE_URL="+s.mock()+"/v1", "stream")...)
	testkit.Has(t, s.ok("report", "stagebar-out"), "The tokens of 1 model call are unknown, as the client did not ask")
}
