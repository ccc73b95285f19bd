package main

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// as returns the arguments that run the test agent under a known agent's name.
func (s shell) as(agent, flags string, steps ...string) []string {
	path := filepath.Join(s.t.TempDir(), agent)
	// The preset may put flags before the steps.
	script := "#!/bin/sh\n" +
		`[ "$1" != --settings ] || { export SETTINGS="$2"; shift 2; }` + "\n" +
		fmt.Sprintf(`exec %q agent "$@"`+"\n", self)
	testkit.Must(s.t, os.WriteFile(path, []byte(script), 0o700))
	return append(append(strings.Fields("run "+flags), "--", path), steps...)
}

func (s shell) atHome(files ...string) shell {
	home := testkit.Write(s.t, filepath.Join(s.dir, "home"), files...)
	return s.with("HOME="+home, "CLAUDE_CONFIG_DIR=", "ANTHROPIC_BASE_URL=")
}

func TestNoVariableOfTheUsersIsOverridden(t *testing.T) {
	t.Parallel()
	collector := testkit.NewCollector(t).URL
	for _, pairs := range []string{
		"OTEL_TRACES_EXPORTER=none OTEL_EXPORTER_OTLP_HEADERS=a=b OTEL_BSP_SCHEDULE_DELAY=7",
		"OTEL_TRACES_EXPORTER=console OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + collector,
	} {
		var steps []string
		var want string
		for pair := range strings.FieldsSeq(pairs) {
			name, value, _ := strings.Cut(pair, "=")
			steps, want = append(steps, "print="+name), want+value+"\n"
		}
		testkit.Equal(t, newShell(t).with(strings.Fields(pairs)...).ok(underRun("", steps...)...), want)
	}
	o := newShell(t).with("OTEL_TRACES_EXPORTER=none").exits(0, underRun("", "otel", "tool=search")...)
	testkit.Has(t, o.stderr, "your OTEL_TRACES_EXPORTER leaves out otlp")
}

func TestOnlyTheCollectorThatHadItAlreadyGetsContent(t *testing.T) {
	t.Parallel()
	own, added := testkit.NewCollector(t), testkit.NewCollector(t)
	s := newShell(t, ".gitignore", "CANARY-rule/\n").
		with("OTEL_EXPORTER_OTLP_ENDPOINT="+own.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-key=k")
	gateway := httptest.NewServer(http.NotFoundHandler())
	defer gateway.Close()
	s.ok(underRun("--otlp "+added.URL+" --setting api_key=CANARY --setting data=/srv/CANARY --setting size=small"+
		" --proxy BASE_URL="+gateway.URL+"/CANARYx7Kq2mZ9aB4c/v1", "otel", "chat")...)

	testkit.Has(t, own.Text(), "CANARY-prompt")
	testkit.Has(t, added.Text(), `"chat"`, "/REDACTED/v1/chat/completions", "small")
	testkit.Lacks(t, added.Text(), "CANARY")
	for _, req := range added.Requests() {
		testkit.Equal(t, req.Header.Get("X-Key"), "")
	}
}

func TestPushCleansUnlessAskedAndKeepsNamesOfFoldersHere(t *testing.T) {
	const spans = `{"resourceSpans":[{"resource":{"attributes":[
		{"key":"stagebar.setting.noted.ignore_rules","value":{"stringValue":"LOCAL"}}]},"scopeSpans":[{"spans":[
		{"traceId":"%032[1]d","spanId":"%016[1]d","name":"chat",%[3]s,
			"attributes":[{"key":"prompt","value":{"stringValue":"CANARY"}}]},
		{"traceId":"%032[1]d","spanId":"%016[2]d","name":"f",%[3]s,
			"attributes":[{"key":"stagebar.folder.name","value":{"stringValue":"LOCAL/"}}]}
		]}]}]}`
	s := newShell(t, "t.json", fmt.Sprintf(spans,
		1, 2, `"startTimeUnixNano":"1700000000000000000","endTimeUnixNano":"1700000001000000000"`))
	for flags, prompts := range map[string]int{"push t.json": 0, "push t.json --keep-content": 1} {
		collector := testkit.NewCollector(t)
		testkit.Has(t, s.ok(append(strings.Fields(flags), "--otlp", collector.URL)...), "1 span sent")
		testkit.Equal(t, strings.Count(collector.Text(), "CANARY"), prompts)
		testkit.Lacks(t, collector.Text(), "LOCAL")
	}
}

func TestACollectorInGeminisSettingsIsNotBeaten(t *testing.T) {
	s := newShell(t).atHome(".gemini/settings.json", `{"telemetry":{"enabled":true,"otlpEndpoint":"http://127.0.0.1:1"}}`)
	for _, flags := range []string{"", "--no-presets"} {
		args := s.as("gemini", flags, "print=OTEL_EXPORTER_OTLP_ENDPOINT", "print=GEMINI_TELEMETRY_OTLP_ENDPOINT")
		testkit.Equal(t, s.ok(args...), "\n\n")
	}
}

func TestTheProxyReachesTheServerAsTheAgentWould(t *testing.T) {
	s := newShell(t).atHome().with("HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy=")
	private := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer private.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})
	testkit.Write(t, s.dir, "ca.pem", string(certificate))
	for ca, want := range map[string]string{"": "tls", "ca.pem": ""} {
		s.with("NODE_EXTRA_CA_CERTS=" + ca).ok(s.as("claude", "--proxy BASE_URL="+private.URL, "chat")...)
		s.run("stagebar-out").Table("calls.csv").Only(t).Want(t, "error", want)
	}

	asked := make(chan string, 1)
	forward := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	s.with("HTTP_PROXY=" + forward.URL).ok(s.as("claude", "--proxy BASE_URL=https://model.invalid", "chat")...)
	forward.Close()
	close(asked)
	testkit.Equal(t, <-asked, "CONNECT model.invalid:443")
}

func TestASwitchOfProviderTakesItsKeyAlong(t *testing.T) {
	first, second := testkit.NewCollector(t), testkit.NewCollector(t)
	settings := func(url, key string) string {
		return fmt.Sprintf(`{"env":{"ANTHROPIC_BASE_URL":%q,"ANTHROPIC_AUTH_TOKEN":%q}}`, url, key)
	}
	s := newShell(t).atHome(".claude/settings.json", settings(first.URL+"/a", "key-a"))
	flag, finish := s.hold(s.as("claude", "--proxy auto", "print=SETTINGS", "cat"))
	base := strings.Split(flag, `"`)[5]

	testkit.Write(t, s.dir, "home/.claude/settings.json", settings(second.URL+"/b", "key-b"))
	for _, key := range []string{"key-a", "key-b", "key-a"} { // It takes a moment to read them again.
		req := must(http.NewRequest(http.MethodPost, base+"/v1/messages", nil))
		req.Header.Set("Authorization", "Bearer "+key)
		_ = must(http.DefaultClient.Do(req)).Body.Close()
	}
	finish()
	seen := func(server *testkit.Collector) (lines []string) {
		for _, req := range server.Requests() {
			lines = append(lines, req.URL.Path+" "+req.Header.Get("Authorization"))
		}
		return lines
	}
	testkit.Equal(t, seen(first), []string{"/a/v1/messages Bearer key-a", "/a/v1/messages Bearer key-a"})
	testkit.Equal(t, seen(second), []string{"/b/v1/messages Bearer key-b"})
}

func TestTheAgentsGitNeitherSeesNorDestroysTheRun(t *testing.T) {
	s := newShell(t, "a", "a").
		with("GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@b", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@b")
	proxy := "--proxy BASE_URL=" + s.mock() + "/v1"
	s.ok(underRun("--out "+t.TempDir(), "sh=git init -q && git add . && git commit -qm a")...)
	const isClean = `sh=test -z "$(git status --porcelain)"`
	for _, command := range []string{
		"git stash -u", "git clean -fd", "git clean -fdx", "git stash -a && sleep .5 && git stash pop",
	} {
		s.ok(underRun(proxy, "chat", "sh=sleep .3", isClean, "sh="+command, "chat", isClean)...)
		testkit.Equal(t, s.json("[wire.calls,lost.local]", "report", "stagebar-out"), "[2,0]")
	}
	testkit.Write(t, s.dir, "stagebar-out/notes.md", "mine")
	s.ok(underRun("", `sh=test "$(git status --porcelain -uall)" = "?? stagebar-out/notes.md"`)...)
}

func TestRebuildingARunLosesNoEdit(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("", "otel", "tool=search")...)
	run := s.run("stagebar-out")
	report, calls := run.Text("report.txt")+"my notes\n", run.Text("calls.csv")
	testkit.Write(t, run.Dir, "report.txt", report, "calls.csv", calls+"my row\n")
	testkit.Has(t, s.exits(0, "report", "stagebar-out", "--out", "stagebar-out").stderr, "report.txt has been edited")
	testkit.Equal(t, []string{run.Text("report.txt"), run.Text("calls.csv")}, []string{report, calls})
	aside := must(filepath.Glob(filepath.Join(run.Dir, "earlier", "replaced-*", "*")))
	testkit.Equal(t, len(aside), 1)
	testkit.Equal(t, testkit.Read(t, aside[0]), calls+"my row\n")
}

func TestTheSpansOfAProjectsTestsAreNotTheAgents(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	base := s.mock("--first-token", "50ms") + "/v1"
	tests := fmt.Sprintf("sh=BASE_URL=%s OTEL_SERVICE_NAME=tests %q agent otel chat chat chat", base, self)
	for flags, first := range map[string]string{"--proxy BASE_URL=" + base: "none", "": "otel"} {
		s.with("BASE_URL=" + base).ok(underRun(flags, first, "chat", tests, "chat")...)
		testkit.Equal(t, s.run("stagebar-out").Summary("wire.calls"), "2")
		testkit.Has(t, s.ok("report", "stagebar-out"), "Left out: 3 spans of programs that the agent ran")
	}
}

func TestDiffSaysWhenATraceCannotBeRead(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("--out a", "otel", "tool=search")...)
	testkit.Write(t, s.dir, "b/summary.json", s.run("a").Text("summary.json"),
		"b/trace.jsonl", "{oops\n"+s.run("a").Text("trace.jsonl"))
	s.refuses(1, "trace.jsonl", "diff", "a", "b")
}

func TestACollectorGetsEachToolOnceWhoeverTimedIt(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.Contains(readAll(t, r.Body), "tool_call_id") {
			fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"done"}}]}`)
			return
		}
		fmt.Fprint(w, `{"choices":[{"finish_reason":"tool_calls",`+
			`"message":{"tool_calls":[{"id":"a","function":{"name":"look"}}]}}]}`)
	}))
	defer model.Close()
	for step, inferred := range map[string]int{"loop=timed": 0, "loop": 1} {
		collector := testkit.NewCollector(t)
		newShell(t).ok(underRun("--otlp "+collector.URL+" --proxy BASE_URL="+model.URL, "otel", step)...)
		testkit.Equal(t, strings.Count(strings.Join(collector.Names(), ","), "execute_tool look"), 1)
		testkit.Equal(t, strings.Count(collector.Text(), "stagebar.call.inferred"), inferred)
	}
}

func TestTheAgentsGitDoesNotSeeAFirstTape(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	testkit.Must(t, exec.Command("git", "init", "-q", s.dir).Run())
	s.ok(underRun("--record tape --proxy BASE_URL="+s.mock()+"/v1", "chat", `sh=test -z "$(git status --short)"`)...)
	testkit.Has(t, testkit.Read(t, s.dir, "tape"), `"reply"`)
}
