//go:build stack

package stack

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// fleet is two Collectors with the connector, and a Prometheus that scrapes both.
type fleet struct {
	t          *testing.T
	collectors [2]*stack
	turns      int
}

func newFleet(t *testing.T) *fleet {
	first := newStack(t, "collector")
	f := &fleet{t: t, collectors: [2]*stack{first, place(t, first.bin)}}
	config := strings.ReplaceAll(testkit.Read(t, "prometheus.yaml"), "15s", "250ms")
	for port, name := range map[string]string{"8889": "STAGEBAR_PROMETHEUS", "8888": "STAGEBAR_OWN"} {
		config = strings.ReplaceAll(config, "collector:"+port,
			fmt.Sprintf("%q, %q", first.env[name], f.collectors[1].env[name]))
	}
	for _, s := range f.collectors {
		s.collector("examples/stack/collector/config.yaml")
	}
	prometheus, err := exec.LookPath("prometheus")
	testkit.Must(t, err)
	testkit.Write(t, first.dir, "prometheus.yaml", config)
	first.serve(prometheus, []string{
		"--config.file", "prometheus.yaml", "--storage.tsdb.path", "data", "--enable-feature", "exemplar-storage",
		"--web.listen-address", first.env["STAGEBAR_QUERY"],
	}, "QUERY")
	return f
}

// sendTurn posts a turn to the next Collector, a span at a time, and returns its
// trace's id. It lasts 2 s and its tests: the model has 1.5 s and the turn itself
// 0.5 s, and then two runs of the tests overlap.
func (f *fleet) sendTurn(tests time.Duration) string {
	f.turns++
	trace, begin := fmt.Sprintf("%032x", f.turns), time.Now().Add(-time.Hour)
	send := func(id, parent int, name string, start, end time.Duration) {
		operation, _, _ := strings.Cut(name, " ")
		body := fmt.Sprintf(`{"resourceSpans":[{
			"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},
			"scopeSpans":[{"spans":[{"traceId":%q,"spanId":"%016x","parentSpanId":"%016x","name":%q,
			"startTimeUnixNano":"%d","endTimeUnixNano":"%d",
			"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":%q}},
			{"key":"gen_ai.request.model","value":{"stringValue":"sonnet"}}]}]}]}]}`,
			trace, id, parent, name, begin.Add(start).UnixNano(), begin.Add(end).UnixNano(), operation)
		url := f.collectors[f.turns%2].url("OTLP_HTTP") + "/v1/traces"
		res, err := http.Post(url, "application/json", strings.NewReader(body))
		testkit.Must(f.t, err)
		testkit.Must(f.t, res.Body.Close())
		testkit.Equal(f.t, res.StatusCode, http.StatusOK)
	}
	const start = 2 * time.Second
	send(3, 1, "execute_tool tests", start, start+tests)
	send(1, 0, "turn", 0, start+tests)
	send(2, 1, "chat", 0, 1500*time.Millisecond)
	send(4, 1, "execute_tool tests", start, start+tests)
	return trace
}

func (f *fleet) ask(api, query string) gjson.Result {
	return gjson.Get(get(f.t, f.collectors[0].url("QUERY")+"/api/v1/"+api+"?query="+url.QueryEscape(query)), "data")
}

// values returns a query's result for one service, by stage and owner.
func (f *fleet) values(query, job string) map[string]float64 {
	found := map[string]float64{}
	for _, series := range f.ask("query", query).Get("result").Array() {
		if labels := series.Get("metric"); labels.Get("job").Str == job {
			name := strings.TrimSpace(labels.Get("stagebar_stage").Str + " " + labels.Get("stagebar_owner").Str)
			found[name] = series.Get("value.1").Float()
		}
	}
	return found
}

func (f *fleet) await(metric, job string, want float64) {
	testkit.Eventually(f.t, fmt.Sprint(metric, " of ", want), func() bool {
		return f.values("sum by (job) ("+metric+")", job)[""] == want
	})
}

// model answers at once, but gives its first token only after 400 ms. It says
// that 800 of the 1,000 tokens in came from its cache.
func model(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, `data: {"choices":[{"delta":{"role":"assistant"}}]}`+"\n\n")
	_ = http.NewResponseController(w).Flush()
	time.Sleep(400 * time.Millisecond)
	fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`+"\n\n",
		`data: {"choices":[],"usage":{"prompt_tokens":1000,"completion_tokens":1,`+
			`"prompt_tokens_details":{"cached_tokens":800}}}`+"\n\ndata: [DONE]\n\n")
}

var commentedQuery = regexp.MustCompile(`(?m)^# ([^:,.\n]+).*\n([a-z].*)$`)

func TestFleetAnswersTheManualsQueries(t *testing.T) {
	f := newFleet(t)
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	const callsAtOnce = 3
	_, prompt, endAgent := f.collectors[0].startAgent(t, "agent", server.URL+"/v1/chat/completions", callsAtOnce,
		"OTEL_SERVICE_NAME=go")
	defer endAgent()

	// A rate needs a first sample of each series.
	f.sendTurn(time.Second / 2)
	f.sendTurn(time.Second / 2)
	fmt.Fprintln(prompt)
	f.await("stagebar_turn_duration_seconds_count", "shop", 2)
	f.await("stagebar_call_time_to_first_token_seconds_count", "go", callsAtOnce)
	began := time.Now()
	time.Sleep(2 * time.Second) // The rates' range begins with some scrapes in which nothing happens.

	// 18 turns of 2.5 s and 2 of 40 s.
	for range 18 {
		f.sendTurn(time.Second / 2)
	}
	f.sendTurn(38 * time.Second)
	slowTrace := f.sendTurn(38 * time.Second)
	fmt.Fprintln(prompt)
	f.await("stagebar_turn_duration_seconds_count", "shop", 22)
	f.await("stagebar_call_time_to_first_token_seconds_count", "go", 2*callsAtOnce)
	testkit.Equal(t, f.values("sum by (job, stagebar_stage) (stagebar_stage_time_seconds_total) > 0", "shop"),
		map[string]float64{"wire": 33, "other": 11, "tool": 86})

	// The manual's 5 minutes become the time since the first samples.
	window := time.Since(began).Round(time.Millisecond)
	perSecond := func(seconds float64) float64 { return seconds / window.Seconds() }
	checks := map[string]struct {
		job       string
		want      map[string]float64
		tolerance float64 // Prometheus extrapolates a rate to the edges of its range.
	}{
		"The stacked bar over time": {"shop", map[string]float64{
			"wire": perSecond(30), "other": perSecond(10), "tool": perSecond(85),
		}, 0.2},
		"The top owners": {"shop", map[string]float64{
			"wire sonnet": perSecond(30), "other turn": perSecond(10), "tool tests": perSecond(85),
		}, 0.2},
		"A typical turn":                         {"shop", map[string]float64{"": 2.5}, 0.2},  // in the bucket from 2 to 3
		"A slow turn":                            {"shop", map[string]float64{"": 37.5}, 0.2}, // from 30 to 45
		"Occupancy":                              {"shop", map[string]float64{"": 2}, 0.01},
		"First token":                            {"go", map[string]float64{"": 0.8}, 0.6}, // from 0.32 to 0.64, or the next
		"Cache hits":                             {"go", map[string]float64{"": 0.8}, 0.01},
		"Calls in flight now":                    {"go", map[string]float64{"": 0}, 0},
		"The busiest process in the last minute": {"go", map[string]float64{"": callsAtOnce}, 0},
	}
	queries := commentedQuery.FindAllStringSubmatch(testkit.Read(t, testkit.Root(), "docs", "collectors.md"), -1)
	testkit.Equal(t, len(queries), len(checks))
	at := fmt.Sprintf("[%dms] @ %.3f", window.Milliseconds(), float64(began.Add(window).UnixMilli())/1000)
	for _, query := range queries {
		check := checks[query[1]]
		got := f.values(strings.ReplaceAll(query[2], "[5m]", at), check.job)
		t.Log(query[1], got)
		for series, want := range check.want {
			if value, ok := got[series]; !ok || !(math.Abs(value-want) <= check.tolerance*want) {
				t.Errorf("%s: %q is %v, want %v", query[1], series, got, want)
			}
		}
		if len(check.want) == 0 {
			t.Errorf("the manual's query %q has no check", query[1])
		}
	}

	testkit.Has(t, f.ask("query_exemplars", `stagebar_turn_duration_seconds_bucket{le=~"45(.0)?"}`).Raw, slowTrace)

	// The same turn again comes too late, and the Collector says so.
	f.turns--
	f.sendTurn(time.Second)
	f.await(`{__name__=~"otelcol_connector_stagebar_late_spans(_total)?"}`, "collectors", 4)
}
