package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/stagebar/stagebar/internal/testkit"
)

func matchesExpected(t *testing.T, dir string) {
	s := newShell(t)
	for _, line := range strings.Split(strings.Trim(testkit.Read(t, dir, "traces.expected.tsv"), "\n"), "\n")[1:] {
		name, _, _ := strings.Cut(line, "\t")
		summary := gjson.GetMany(s.ok("report", filepath.Join(dir, name), "--json"),
			"spans", "wall_ms", "wire.calls", "tool.calls", "wire.peak", "wire.input_tokens", "wire.output_tokens")
		got := fmt.Sprintf("%s\t%s\t%.3f\t%s\t%s\t%s\t%s\t%s",
			name, summary[0], summary[1].Num, summary[2], summary[3], summary[4], summary[5], summary[6])
		testkit.Equal(t, got, line)
	}
}

func TestRecordedTraces(t *testing.T) { matchesExpected(t, testdata()) }

func TestOtherPeoplesTraces(t *testing.T) {
	matchesExpected(t, testkit.Shared(t))
	undated := filepath.Join(testkit.Shared(t), "outside", "traces", "otel-go-fib.stdouttrace.json")
	newShell(t).refuses(1, "year 1", "report", undated)
}

func TestTheModelIsNotChargedForTheTools(t *testing.T) {
	for _, name := range []string{"ai6-serial", "ai6-parallel"} {
		var busy float64
		truth := testkit.Read(t, testdata("traces", name+".truth.json"))
		for _, request := range gjson.Get(truth, "measured_without_otel.requests").Array() {
			busy += request.Get("end_ms").Num - request.Get("start_ms").Num
		}
		wire := gjson.Parse(newShell(t).json("stages.wire.ms", "report", testdata("traces", name+".otlp.json"))).Num
		if math.Abs(wire-busy) > 0.15*busy {
			t.Errorf("%s: the wire has %v ms, and the server was busy for %v", name, wire, busy)
		}
	}
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestEveryFormOfOneTraceGivesOneReport(t *testing.T) {
	t.Parallel()
	pretty := testkit.Read(t, testdata("traces", "ai6-parallel.otlp.json"))
	line := gjson.Get(pretty, "@ugly").Raw
	ids := func(change func(hex string) string) string {
		return regexp.MustCompile(`Id":"[0-9a-f]{16,}"`).ReplaceAllStringFunc(line, func(pair string) string {
			return `Id":"` + change(pair[5:len(pair)-1]) + `"`
		})
	}
	inBase64 := ids(func(id string) string { return base64.StdEncoding.EncodeToString(must(hex.DecodeString(id))) })
	s := newShell(t, "plain", pretty)
	want := s.ok("report", "plain", "--json")
	for name, content := range map[string]string{
		"twice, among other signals": line + "\r\n\r\n" + `{"resourceMetrics":[]}` + "\n{}\n" + line + "\n",
		"array":                      "[" + pretty + ",\n" + line + "]",
		"one after another":          "\n" + pretty + pretty,
		"byte order mark":            "\uFEFF" + pretty,
		"UTF-16":                     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pretty)),
		"gzip":                       zipped("\uFEFF" + line),
		"protobuf":                   testkit.Read(t, testdata("traces", "ai6-parallel.otlp.pb")),
		"gzipped protobuf":           zipped(testkit.Read(t, testdata("traces", "ai6-parallel.otlp.pb"))),
		"capitals":                   ids(strings.ToUpper),
		"base64":                     inBase64,
		"numbers":                    regexp.MustCompile(`UnixNano":"(\d+)"`).ReplaceAllString(line, `UnixNano":$1`),
		"Tempo": strings.NewReplacer("resourceSpans", "batches",
			"scopeSpans", "instrumentationLibrarySpans", `"scope"`, `"instrumentationLibrary"`).Replace(inBase64),
		"Jaeger v3": `{"result":` + line + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.stdin = content
			testkit.Equal(t, s.ok("report", "-", "--json"), want)
		})
	}
}

func TestJaegersFormsAgree(t *testing.T) {
	ui := testkit.Read(t, testdata("traces", "jaeger-api-trace.json"))
	s := newShell(t, "ui", ui, "bare", gjson.Get(ui, "data.0").Raw)
	want := s.ok("report", testdata("traces", "jaeger-api-v3-trace.json"), "--json")
	testkit.Equal(t, []string{s.ok("report", "ui", "--json"), s.ok("report", "bare", "--json")}, []string{want, want})
}

func TestBadFilesNameThePlaceAndTheCause(t *testing.T) {
	t.Parallel()
	pretty := testkit.Read(t, testdata("traces", "ai6-parallel.otlp.json"))
	line := gjson.Get(pretty, "@ugly").Raw + "\n"
	for cause, content := range map[string]string{
		"it holds no spans": "",
		"line 2: the JSON document that starts here is cut off": line + line[:100],
		"array is cut off":                 "[" + line,
		"line 2: this JSON is not a trace": line + `{"name": "package"}`,
		"line 3: broken JSON":              "{\n\"resourceSpans\":\n[oops]}",
		"line 2: expected a JSON object":   line + "panic: oh no",
		"neither a trace nor a CSV":        "hello\x1b[2J",
		"it is cut off after":              zipped(pretty)[:500],
		"not whole OTLP protobuf":          testkit.Read(t, testdata("traces", "ai6-parallel.otlp.pb"))[:3000],
		"nested deeper than the limit":     `{"a":` + strings.Repeat("[", 1_000_000),
		"not valid OTLP/JSON":              strings.Replace(line, `"traceId":"`, `"traceId":"zz`, 1),
		"no real timestamps": strings.ReplaceAll(testkit.Read(t, testdata("traces", "go-parallel.stdouttrace.json")),
			"2026-", "0001-"),
		"over the limit of 256": zipped(`{"a":"`) + strings.Repeat(zipped(strings.Repeat("a", 1<<20)), 257),
	} {
		s := newShell(t, "input.json", content)
		s.refuses(1, cause, "report", "input.json", "--out", "out")
		s.refuses(1, "out: no such file", "report", "out")
	}
}

// otlp writes spans such as "trace id parent start end name key=value...", with times in ms.
func otlp(service string, spans ...string) string {
	for i, span := range spans {
		f := strings.Fields(span)
		var attrs []string
		for _, pair := range f[6:] {
			key, value, _ := strings.Cut(pair, "=")
			attrs = append(attrs, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
		}
		const span = `{"traceId":"%032s","spanId":"%016s","parentSpanId":"%016s",` +
			`"startTimeUnixNano":"17%011s000000","endTimeUnixNano":"17%011s000000","name":%s,"attributes":[%s]}`
		spans[i] = fmt.Sprintf(span,
			f[0], f[1], f[2], f[3], f[4], gjson.AppendJSONString(nil, f[5]), strings.Join(attrs, ","))
	}
	const line = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},` +
		`"scopeSpans":[{"spans":[%s]}]}]}` + "\n"
	return fmt.Sprintf(line, service, strings.Join(spans, ","))
}

func TestDialects(t *testing.T) {
	t.Parallel()
	const figures = "[wire.calls,tool.calls,wire.input_tokens,stages.[walk.ms,pack.ms,wire.ms,tool.ms,apply.ms,wait.ms]]"
	for want, trace := range map[string]string{
		// Claude Code: the cache is added, and a tool that waits on a person is not working.
		"[1,3,111,[1,2,10,0,3,4000]]": otlp("claude-code",
			"1 1 0 0 10 claude_code.llm_request input_tokens=1 cache_read_tokens=100 cache_creation_tokens=10",
			"1 2 0 10 11 claude_code.tool tool_name=Grep", "1 3 0 11 13 claude_code.tool tool_name=Read",
			"1 4 0 13 4016 claude_code.tool tool_name=Edit", "1 5 4 13 4013 claude_code.tool.blocked_on_user"),
		// Gemini CLI, and a tool of the same name from an unknown producer.
		"[1,2,5,[0,5,10,0,0,0]]": otlp("gemini-cli",
			"1 1 0 0 10 llm_call gen_ai.operation.name=llm_call gen_ai.usage.input_tokens=5",
			"1 2 0 10 12 tool_call gen_ai.operation.name=tool_call gen_ai.tool.name=read_file",
			"1 3 0 12 15 t gen_ai.operation.name=execute_tool gen_ai.tool.name=read_file"),
		// opencode, whose model span stays open while the tool runs.
		"[1,1,6,[0,0,4,0,6,0]]": otlp("opencode",
			"1 9 0 0 10 ai.streamText ai.operationId=ai.streamText gen_ai.request.model=m",
			"1 1 9 0 10 s ai.operationId=ai.streamText.doStream gen_ai.usage.input_tokens=6",
			"1 2 9 4 10 t ai.operationId=ai.toolCall ai.toolCall.name=edit"),
		// opencode again, where the tool is the model span's child.
		"[1,1,null,[0,0,4,6,0,0]]": otlp("opencode", "1 1 0 0 10 s ai.operationId=ai.streamText.doStream",
			"1 2 1 4 10 t ai.operationId=ai.toolCall ai.toolCall.name=bash"),
		// Codex, whose tokens are on the span of the reply's last event.
		"[1,1,8,[0,0,6,0,4,0]]": otlp("codex_exec", "1 1 0 0 10 try_run_sampling_request model=m",
			"1 2 1 0 6 codex.sampling", "1 3 1 0 10 receiving_stream",
			"1 4 3 5 6 handle_responses gen_ai.usage.input_tokens=8", "1 5 3 6 10 exec tool_name=exec aborted=false",
			"1 6 5 8 9 apply_patch tool_name=apply_patch tool_source=code_mode aborted=false"),
		// Four spans of one call, under an agent that repeats the total.
		"[1,1,7,[0,0,6,2,0,0]]": otlp("adk",
			"1 1 0 0 12 a gen_ai.operation.name=invoke_agent gen_ai.request.model=m gen_ai.usage.input_tokens=7",
			"1 2 1 0 12 call_llm gen_ai.request.model=m gen_ai.usage.input_tokens=7",
			"1 3 2 1 9 g gen_ai.operation.name=generate_content",
			"1 4 3 1 9 l openinference.span.kind=LLM llm.token_count.prompt=7",
			"1 5 4 2 8 c llm.request.type=chat", "1 6 2 9 11 t traceloop.span.kind=tool"),
		// A loop of parents, an end before its start, and a stage named from another language.
		"[0,0,null,[5,0,0,0,0,0]]": otlp("x", "1 1 2 0 9 a",
			"1 2 1 1 6 b stagebar.stage=walk", "1 3 3 8 2 c stagebar.stage=pack"),
	} {
		testkit.Equal(t, newShell(t, "t", trace).json(figures, "report", "t"), want)
	}
}

func TestChoosingWithinAFile(t *testing.T) {
	t.Parallel()
	s := newShell(t, "a", otlp("api", "a1 1 0 0 10 quick", "b2 1 0 5 50 slow", "b2 2 1 5 45 db.query"),
		"b", otlp("worker", "c3 1 0 100 120 job\x1b[2J"))
	out := s.ok("report", "a", "b")
	testkit.Has(t, out, "no model call", "db.query")
	testkit.Lacks(t, out, "\x1b")
	testkit.Equal(t, s.json("wall_ms", "report", "a", "b", "--trace", "A1"), "10")
	testkit.Equal(t, s.json("wall_ms", "report", "a", "b", "--service", "worker"), "20")
	s.ok("report", "a", "b", "--trace", "slowest", "--stage", "db.*=tool", "--out", "picked")
	testkit.Equal(t, s.json("[spans,stages.tool.ms,tool.calls]", "report", "picked"), "[2,40,1]")
	s.refuses(1, "there are spans of api and worker", "report", "a", "b", "--service", "web")
	s.refuses(1, `no trace "dd"`, "report", "a", "--trace", "dd")
}

// manyCalls makes a run of calls in a row, with one short burst of nine in the middle.
func manyCalls(n int) string {
	var spans []string
	for i := range n {
		start := 10 * i
		if i > n/2 && i < n/2+9 {
			start = 10 * (n / 2)
		}
		spans = append(spans, fmt.Sprintf("1 %x 0 %d %d <b>call-%d</b></script> stagebar.stage=tool", i+1, start, start+5, i))
	}
	return otlp("x", spans...)
}

func TestThousandsOfCallsFitAndKeepTheirPeak(t *testing.T) {
	t.Parallel()
	out := newShell(t, "t", manyCalls(5000)).ok("report", "t")
	fits(t, out, 80)
	testkit.Has(t, out, "| 9 | ##################\n", "slowest of 5,000 calls")
	if lines := strings.Count(out, "\n"); lines >= 70 {
		t.Errorf("the report has %d lines, want fewer than 70:\n%s", lines, out)
	}
}

func TestAJaegerWithoutAPIv3(t *testing.T) {
	const id = "385a416173cc25bd8ee9dfa9aca75557"
	var query string
	jaeger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/base/api/traces/" + id:
			http.ServeFile(w, r, testdata("traces", "jaeger-api-trace.json"))
		case "/base/api/traces":
			query = r.URL.RawQuery
			http.ServeFile(w, r, testdata("traces", "jaeger-api-search.json"))
		default:
			http.NotFound(w, r)
		}
	}))
	defer jaeger.Close()
	s := newShell(t)
	testkit.Equal(t, s.json("spans", "report", jaeger.URL+"/base/trace/"+id+"?uiFind=x"), "4")
	o := s.exits(0, "report", jaeger.URL+"/base", "--service", "demo", "--limit", "1",
		"--since", "2026-12-25T10:00:00Z", "--until", "2026-12-25T11:00:00Z")
	testkit.Has(t, o.stderr, "limit of 1 traces")
	testkit.Equal(t, query, "end=1798196400000000&limit=1&service=demo&start=1798192800000000")
	s.refuses(1, "no such trace", "report", jaeger.URL+"/base/trace/abc")
	s.refuses(1, "--service", "report", jaeger.URL)
}

func TestToolsThatHadToRunInOrderAreNoCandidates(t *testing.T) {
	const tool = " stagebar.stage=tool"
	loop := func(first string, middle ...string) string {
		return otlp("x", append(middle, "1 1 0 0 9010 turn",
			"1 2 1 0 10 ask gen_ai.operation.name="+first, "1 3 1 9000 9010 ask "+model)...)
	}
	for trace, offered := range map[string]bool{
		loop("chat", "1 4 1 10 4000 a"+tool, "1 5 1 4000 9000 b"+tool):                                           true,
		loop("embeddings", "1 4 1 10 4000 a"+tool, "1 5 1 4000 9000 b"+tool):                                     false,
		loop("chat", "1 4 1 10 4000 a error.type=timeout"+tool, "1 5 1 4000 9000 a"+tool):                        false,
		loop("chat", "1 4 1 10 4000 a"+tool, "1 5 1 4000 9000 b"+tool, "1 6 5 4000 8900 ok stagebar.stage=wait"): false,
		// The same loop as the first, inside a sub-agent.
		strings.Replace(loop("chat", "1 4 1 10 4000 a"+tool, "1 5 1 4000 9000 b"+tool), `"turn","attributes":[`,
			`"turn","attributes":[{"key":"stagebar.stage","value":{"stringValue":"tool"}}`, 1): true,
	} {
		out := newShell(t, "t", trace).ok("report", "t")
		testkit.Equal(t, strings.Contains(out, "[serial]"), offered)
		testkit.Equal(t, strings.Contains(out, "overlap a"), offered)
	}
}

func TestAFolderThatHasLostItsTraceSaysSo(t *testing.T) {
	saved := testkit.Folder{T: t, Dir: testdata("format1")}
	s := newShell(t, "shared/summary.json", saved.Text("summary.json"),
		"shared/pack_graph.csv", saved.Text("pack_graph.csv"),
		"cut/summary.json", saved.Text("summary.json"), "cut/trace.jsonl", manyCalls(2))
	testkit.Has(t, s.ok("report", "shared"), "measures no model", "tree=shop")
	testkit.Has(t, s.ok("report", "cut"), "has been cut short")
}

func TestAPassShrinksWithACommandThatBeganItsOwnTrace(t *testing.T) {
	s := newShell(t, "t", otlp("x", "1 1 0 0 1000 run stagebar.pass=1", "2 1 0 300 900 turn", "2 2 1 300 900 ask "+model))
	testkit.Equal(t, s.json("predicted_ms", "whatif", "t", "--scale", "wire=0.5"), "700")
}
