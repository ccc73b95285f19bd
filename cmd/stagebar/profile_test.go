package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

var tables = []string{"pack_graph.csv", "occupancy.csv", "calls.csv", "passes.csv"}

func TestDemo(t *testing.T) {
	s := newShell(t)
	out := s.ok("demo", "--out", "d")
	fits(t, out, 80)
	testkit.Has(t, out, "measures no model", "| 2 | ####", "whatif predicted",
		"[local-bound]", "overlap tool_search and tool_fetch")
	for name, levels := range map[string]string{"serial": "1,0,1,0,1,0,1,0", "overlap": "1,0,1,2,1,0,1,0"} {
		run := s.run("d/" + name)
		testkit.Equal(t, strings.Join(run.Table("occupancy.csv").Column("in_flight"), ","), levels)
		wire, tool, parse := run.Stage("wire"), run.Stage("tool"), run.Stage("parse")
		if wire < 400 || tool < 350 || parse <= 0 {
			t.Errorf("%s: wire, tool and parse took %v, %v and %v ms, want at least 400, 350 and some",
				name, wire, tool, parse)
		}
	}
	testkit.Has(t, out, "run_tests", "[slow-tool]", "the system prompt changed", "[cache-miss]")
	testkit.Has(t, out, "stagebar try --pace 0 --change", "The change saves", "That comes from run_tests")
	breaks := s.run("d/outside").Table("calls.csv").Column("prompt_break")
	testkit.Equal(t, strings.Join(breaks, ","), ",,,,system,,,,system")
	testkit.Has(t, s.ok("report", "d/naive"), "/node_modules/\n")
	testkit.Equal(t, s.json("[changed_settings.#.key,files_entered.#]", "diff", "d/naive", "d/ignores"), `[["ignores"],7]`)
	testkit.Equal(t, s.json("predicted_ms", "whatif", "d/serial", "--overlap", "tool_search,tool_fetch"),
		s.json(`levers.#(change%"overlap*").predicted_ms`, "whatif", "d/serial"))
	s.refuses(1, `no call is named "nope"; the run has plan, tool_search`, "whatif", "d/serial", "--overlap", "plan,nope")
}

func service(t *testing.T) shell {
	return newShell(t, ".gitignore", "*.log\n", "=a.go", "package a\n", "b.MD", strings.Repeat("words ", 100),
		"c.log", "", "node_modules/x.js", "x\n", ".env", "CANARY")
}

func TestProfileEndToEnd(t *testing.T) {
	t.Parallel()
	s, collector := service(t), testkit.NewCollector(t)
	o := s.exits(0, "profile", "--otlp", collector.URL, "--tokens", "--save-prompt", "prompt.txt")
	run := s.run("stagebar-out")
	testkit.Equal(t, o.stdout, run.Text("report.txt"))
	testkit.Equal(t, o.stderr, "stagebar: the run is in stagebar-out\n")
	testkit.Has(t, o.stdout, "median of 6 passes", "measures no model", "took the cap", "tokens")
	testkit.Equal(t, run.Text("files.csv"), `path,bytes,packed_bytes,status,reason
.env,6,0,skipped,may hold secrets
.gitignore,6,25,packed,
'=a.go,10,24,packed,
b.MD,600,614,packed,
c.log,,0,skipped,.gitignore:1: *.log
node_modules/,,0,skipped,built-in: node_modules/
`)
	testkit.Equal(t, run.Summary("stages.pack.bytes"), fmt.Sprint(len(testkit.Read(t, s.dir, "prompt.txt"))))
	testkit.Equal(t, slices.Compact(collector.Names()),
		[]string{"POST", "apply", "count_tokens", "pack", "parse", "profile", "walk", "wire"})
	testkit.Equal(t, len(collector.Spans()), 6*8)
	testkit.Has(t, collector.Text(), "stagebar.occupancy")

	// The tables are those of the lower median pass.
	var walls []float64
	for pass := range 6 {
		walls = append(walls, 0)
		for _, row := range run.Table("passes.csv").Where("pass", fmt.Sprint(pass+1)) {
			if !strings.Contains(row["stage"], ".") {
				walls[pass] += row.Number(t, "ms")
			}
		}
	}
	slices.Sort(walls)
	wall := testkit.Row{"ms": run.Summary("wall_ms")}.Number(t, "ms")
	testkit.Equal(t, fmt.Sprintf("%.3f", walls[2]), fmt.Sprintf("%.3f", wall))

	for _, input := range []string{"stagebar-out", "stagebar-out/trace.jsonl"} {
		testkit.Equal(t, s.ok("report", input, "--out", "again"), o.stdout)
		testkit.Equal(t, s.ok("report", input, "--json"), run.Text("summary.json"))
		for _, name := range tables {
			testkit.Equal(t, s.run("again").Text(name), run.Text(name))
		}
	}
	// A second run sees neither run folder.
	before := run.Text("files.csv")
	s.ok("profile", "--save-prompt", "prompt.txt")
	testkit.Has(t, s.exits(0, "profile", "--ignore", "doc/", "--out", t.TempDir()).stderr,
		"--ignore doc/ left nothing out")
	testkit.Equal(t, run.Text("files.csv"), before)
}

func TestAFlagBeatsAVariable(t *testing.T) {
	t.Parallel()
	root := service(t).dir
	s := newShell(t).with("PACK_ROOT="+root, "PACK_IGNORES=0", "PACK_CAP=1kB")
	s.ok("profile", "--runs", "1")
	testkit.Equal(t, s.run("stagebar-out").Summary("settings.[cap,ignores]"), `["1000","off"]`)
	s.with("PACK_CAP=abc", "PACK_ROOT=missing").ok("profile", root, "--ignores", "--cap", "0.25KiB", "--suffix", "md")
	testkit.Equal(t, s.run("stagebar-out").Summary("[settings.suffixes,stages.pack.bytes]"), `[".md",256]`)
	testkit.Has(t, s.run("stagebar-out").Text("report.txt"), "cut short b.MD", "ignores=on")
}

func TestProfileRefusesBadInputAndKeepsTheLastRun(t *testing.T) {
	t.Parallel()
	s := newShell(t, "file", "")
	testkit.Has(t, s.ok("profile", t.TempDir()), "The walk found no files")
	before := s.run("stagebar-out").Text("summary.json")
	s.refuses(1, "cannot walk missing: no such file", "profile", "missing")
	s.refuses(1, "not a directory", "profile", "file")
	s.refuses(1, "cannot write the run folder file/out", "profile", "--out", "file/out")
	s.refuses(1, "cannot read the ignore file", "profile", "--ignore-file", ".nope")
	s.refuses(1, "cannot read the patch", "profile", "--patch", "nope")
	s.with("PACK_CAP=abc").refuses(2, `PACK_CAP is "abc"`, "profile")
	s.with("PACK_IGNORES=maybe").refuses(2, "PACK_IGNORES", "profile")
	testkit.Equal(t, s.run("stagebar-out").Text("summary.json"), before)
}

func TestAPatchNeverChangesTheTree(t *testing.T) {
	t.Parallel()
	s := newShell(t, "src/f", "a\n", "good", "--- a/f\n+++ b/f\n@@\n-a\n+b\n", "stale", "--- a/f\n+++ b/f\n@@\n-z\n+b\n")
	s.ok("profile", "src", "--patch", "good")
	testkit.Equal(t, s.run("stagebar-out").Summary("stages.apply.bytes"), "25")
	testkit.Has(t, s.exits(1, "profile", "src", "--patch", "stale").stderr, "f: hunk 1 is stale")
	entries, _ := os.ReadDir(filepath.Join(s.dir, "src"))
	testkit.Equal(t, []any{len(entries), testkit.Read(t, s.dir, "src/f")}, []any{1, "a\n"})
}

func TestTwoCheckoutsAndTwoMocksAreOneSetting(t *testing.T) {
	t.Parallel()
	s := newShell(t, "one/a.go", "package a\n")
	const commit = "-C one -c user.name=t -c user.email=t@example.com commit -qm "
	for _, args := range []string{
		"-C one init -q", "-C one add .", commit + "first", commit + "second --allow-empty",
		"clone -q --depth 1 --no-local one two",
	} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir = s.dir
		testkit.Must(t, git.Run())
	}
	testkit.Write(t, s.dir, "two/.pytest_cache/.gitignore", "*\n")
	s.ok("profile", "one", "--out", "a", "--endpoint", s.mock(), "--model", "m")
	s.ok("profile", "two", "--out", "b", "--endpoint", s.mock(), "--model", "m")
	testkit.Equal(t, s.json("changed_settings", "diff", "a", "b"), "[]")
	s.ok("profile", "two", "--out", "b", "--endpoint", s.mock(), "--model", "m", "--ignore", "*.md", "--cap", "1MB")
	s.refuses(1, "2 settings changed: cap", "diff", "a", "b")
	testkit.Has(t, s.ok("diff", "a", "b", "--allow-mixed"), "and ignores (")
}

func TestALiveEndpointInEachFormat(t *testing.T) {
	t.Parallel()
	s := service(t).with("OPENAI_API_KEY=CANARY-o", "ANTHROPIC_API_KEY=CANARY-a", "GEMINI_API_KEY=CANARY-g")
	mock := s.mock("--tokens", "9")
	for format, key := range map[string]string{
		"openai": "Bearer CANARY-o", "responses": "Bearer CANARY-o", "anthropic": "CANARY-a", "gemini": "CANARY-g",
		"ollama": "",
	} {
		var keys []string
		live := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			keys = append(keys, r.Header.Get("Authorization")+r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key"))
			res := must(http.Post(mock+r.URL.RequestURI(), "application/json", r.Body))
			defer res.Body.Close()
			w.Header().Set("Content-Type", res.Header.Get("Content-Type"))
			_, _ = io.Copy(w, res.Body)
		}))
		own := s.with("OPENAI_BASE_URL="+live.URL+"/v1", "ANTHROPIC_BASE_URL="+live.URL, "GOOGLE_GEMINI_BASE_URL="+live.URL)
		if key == "" {
			own = s
		}
		o := own.exits(0, "profile", "--endpoint", live.URL+"?key=CANARY", "--model", "m", "--format", format)
		live.Close()
		testkit.Equal(t, keys, []string{key})
		testkit.Has(t, o.stderr, "sending 663 bytes of source code to "+live.URL)
		testkit.Has(t, o.stdout, "The reply held no patch", "9 out")
		testkit.Lacks(t, o.stdout+o.stderr+s.run("stagebar-out").Text("trace.jsonl"), "CANARY", "measures no model")
	}
}

func TestALiveReplysPatchIsAppliedAndItsErrorSaid(t *testing.T) {
	t.Parallel()
	s := newShell(t, "f", "a\n")
	live := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/small") {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":{"message":"the context is too small"}}`)
			return
		}
		for _, text := range []string{`--- a/f\n+++ b/f\n`, `@@\n-a\n+b\n`} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"%s"},"finish_reason":"stop"}]}`+"\n\n", text)
		}
	}))
	defer live.Close()
	s.ok("profile", "--endpoint", live.URL, "--model", "m")
	testkit.Equal(t, s.run("stagebar-out").Summary("[stages.apply.bytes,passes.errors]"), "[25,0]")
	testkit.Has(t, s.exits(1, "profile", "--endpoint", live.URL+"/small", "--model", "m").stderr,
		"status 400: the context is too small")
	s.run("stagebar-out").Table("calls.csv").Only(t).Want(t, "error", "400")
}

func TestTheCapOnAReplyReachesEachServerInTheFieldThatItReads(t *testing.T) {
	t.Parallel()
	const done = `data: {"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}]}` + "\n\n"
	for name, c := range map[string]struct {
		refuses, refusal, reads string
		calls                   int
	}{
		"mistral": {
			"max_completion_tokens", `{"message":{"detail":[{"loc":["body","max_completion_tokens"]}]}}`, "max_tokens", 1,
		},
		"strict": {"stream_options", `{"detail":[{"loc":["body","stream_options"]}]}`, "max_tokens", 2},
		"gateway": {
			"max_tokens", `{"error":{"message":"'max_tokens' is not supported. Use 'max_completion_tokens'."}}`,
			"max_completion_tokens", 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var caps []int64
			live := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				request := gjson.Parse(readAll(t, r.Body))
				caps = append(caps, request.Get(c.reads).Int())
				if request.Get(c.refuses).Exists() {
					http.Error(w, c.refusal, http.StatusUnprocessableEntity)
					return
				}
				fmt.Fprint(w, done)
			}))
			defer live.Close()
			newShell(t, "f", "a\n").ok("profile", "--endpoint", live.URL+"/v1", "--model", "m")
			testkit.Equal(t, len(caps), c.calls)
			testkit.Equal(t, caps[len(caps)-1], 1024)
		})
	}
}

func TestAServersOwnWordsArePassedOn(t *testing.T) {
	t.Parallel()
	s := newShell(t, "f", strings.Repeat("word ", 20_000)).with("OLLAMA_API_KEY=CANARY-key")
	serve := func(status int, answer string) []string {
		live := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			testkit.Equal(t, gjson.Get(readAll(t, r.Body), "[truncate,options.num_predict]").Raw, "[false,1024]")
			w.Header().Set("Content-Type", "application/x-ndjson")
			w.WriteHeader(status)
			fmt.Fprintln(w, answer)
		}))
		t.Cleanup(live.Close)
		return []string{"profile", "--endpoint", live.URL + "/api/chat", "--model", "m", "--key-env", "OLLAMA_API_KEY"}
	}
	for answer, want := range map[string]string{
		`{"error":"model 'm' not found"}`:                           "status 400: model 'm' not found",
		`{"object":"error","message":{"detail":["no such field"]}}`: "no such field",
		`{"error":"CANARY-key has no credit"}`:                      "REDACTED has no credit",
		`the gateway is down`:                                       "the gateway is down",
	} {
		testkit.Has(t, s.exits(1, serve(400, answer)...).stderr, want)
	}
	const brokenOff = `{"model":"m","message":{"content":"x"},"done":false}` + "\n" + `{"error":"out of memory"}`
	testkit.Has(t, s.exits(1, serve(200, brokenOff)...).stderr, "out of memory")

	const counted = `{"model":"m","message":{"content":"x"},"done":true,"prompt_eval_count":%d,"eval_count":1}`
	testkit.Has(t, s.ok(serve(200, fmt.Sprintf(counted, 4096))...), "read only 4,096 tokens", "cut the prompt")
	testkit.Lacks(t, s.ok(serve(200, fmt.Sprintf(counted, 20_000))...), "read only")
}

func TestTheIgnoreRulesAreNotedLocally(t *testing.T) {
	t.Parallel()
	s, collector := service(t), testkit.NewCollector(t)
	s.ok("profile", "--runs", "1", "--ignore", "CANARY/", "--otlp", collector.URL)
	s.ok("report", "stagebar-out", "--out", "again")
	testkit.Has(t, s.json("noted.ignore_rules", "report", "again"), `.gitignore: *.log\n`, "ignore option: CANARY/")
	testkit.Lacks(t, collector.Text(), "CANARY", "b.MD")
}

func TestAFailedWarmUpLeavesTheLastRun(t *testing.T) {
	t.Parallel()
	s := newShell(t, "src/f", "a\n", "stale", "--- a/f\n+++ b/f\n@@\n-z\n+b\n")
	s.ok("profile", "src", "--runs", "1")
	before := s.run("stagebar-out").Text("summary.json")
	s.refuses(1, "in the warm-up", "profile", "src", "--patch", "stale")
	testkit.Equal(t, s.run("stagebar-out").Text("summary.json"), before)
}

func TestCPUSamplesAreLabelledByStage(t *testing.T) {
	t.Parallel()
	s := newShell(t, "tree/big.txt", strings.Repeat("añ€ words\n", 3_000_000))
	s.ok("profile", "tree", "--cap", "0", "--cpuprofile", "cpu.pprof")
	parsed, err := profile.ParseData([]byte(testkit.Read(t, s.dir, "cpu.pprof")))
	testkit.Must(t, err)
	var stages []string
	for _, sample := range parsed.Sample {
		stages = append(stages, sample.Label["stage"]...)
	}
	if !slices.Contains(stages, "pack") {
		t.Errorf("none of %d samples has the stage pack; the labels are %q", len(parsed.Sample), stages)
	}
}

func TestMock(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	url := s.mock()
	for body, want := range map[string]string{
		`{"text": "hi", "delay_s": 0.01}`: `200 {"text":"hi"}`, `{}`: `200 {"text":"ok"}`,
		`{"text": `:        "400 {\"error\":{\"code\":400,\"message\":\"malformed JSON",
		`{"delay_s": -1}`:  "delay_s must be",
		`{"delay_s": "x"}`: "unexpected string",
	} {
		res := must(http.Post(url, "application/json", strings.NewReader(body)))
		testkit.Has(t, fmt.Sprint(res.StatusCode, " ", readAll(t, res.Body)), want)
		_ = res.Body.Close()
	}
	s.refuses(1, "address already in use", "mock", "--addr", strings.TrimPrefix(url, "http://"))
}

func TestAKeyGoesOnlyToTheServerThatItIsFor(t *testing.T) {
	t.Parallel()
	s := newShell(t, "f", "a\n").with("OPENAI_API_KEY=CANARY-openai", "OURS=ours")
	other := testkit.NewCollector(t)
	ask := []string{"profile", "--endpoint", other.URL + "/v1", "--model", "m"}
	s.try(ask...)
	s.try(append(ask, "--key-env", "OURS")...)
	var keys []string
	for _, req := range other.Requests() {
		keys = append(keys, req.Header.Get("Authorization"))
	}
	testkit.Equal(t, keys, []string{"", "Bearer ours"})

	s.refuses(2, "is not set", append(ask, "--key-env", "MISSING")...)
	s.refuses(2, "in the clear", "profile", "--endpoint", "http://model.invalid/v1", "--model", "m", "--key-env", "OURS")
}
