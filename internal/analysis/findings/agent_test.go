package findings_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
	"github.com/stagebar/stagebar/otelpack"
)

const ms = time.Millisecond

// agent really runs against the mock, on synctest's clock.
type agent struct {
	*testkit.Agent
	base   *http.Transport
	client *http.Client
}

func (a agent) post(ctx context.Context, path, body string) int {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://mock"+path, strings.NewReader(body))
	res, err := a.client.Do(req)
	if err != nil {
		a.T.Error(err)
		return 0
	}
	defer res.Body.Close()
	_, _ = io.Copy(io.Discard, res.Body)
	return res.StatusCode
}

func (a agent) model(ctx context.Context) int {
	return a.post(ctx, "/v1/chat/completions", `{"stream":true}`)
}

func (a agent) plain(ctx context.Context, name string, d time.Duration) {
	a.post(otelocc.ContextWithName(ctx, name), "/", fmt.Sprintf(`{"delay_s":%v}`, d.Seconds()))
}

func (a agent) tool(ctx context.Context, name string, d time.Duration) {
	ctx, call := otelocc.Start(ctx, name, otelocc.WithTracerProvider(a.Traces))
	defer call.End()
	a.plain(ctx, name, d)
}

// staggered starts n pieces of work a millisecond apart, and waits for them.
func staggered(n int, work func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { work(i) })
		time.Sleep(ms)
	}
	all.Wait()
}

// arrivingLate lets requests overtake one another, as they do on a real network.
func arrivingLate(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if late, err := time.ParseDuration(r.URL.Query().Get("late")); err == nil {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			time.Sleep(late)
		}
		next.ServeHTTP(w, r)
	}
}

func TestEachFindingComesOnlyWhereItShould(t *testing.T) {
	t.Parallel()
	fast, slow := mock.Config{FirstToken: 100 * ms}, mock.Config{FirstToken: time.Second}
	longStreams := mock.Config{FirstToken: 20 * ms, TokenRate: 10, Tokens: 11, Slots: 2}
	refusing := mock.Config{FirstToken: time.Second, RejectAbove: 3}
	models := func(n int) func(context.Context, agent) {
		return func(ctx context.Context, a agent) { staggered(n, func(int) { a.model(ctx) }) }
	}
	for _, c := range []struct {
		name   string
		server mock.Config
		isMock bool
		work   func(context.Context, agent)
		ids    string
		says   []string
	}{
		{"local", fast, false, func(ctx context.Context, a agent) {
			_, span := otelpack.Start(ctx, otelpack.StageWalk, otelpack.WithTracerProvider(a.Traces))
			time.Sleep(900 * ms)
			span.End()
			a.model(ctx)
		}, "local-bound", []string{"900 ms, 90%", "tune prompts"}},
		{"one call", slow, false, models(1), "wire-bound", []string{"first token, with 1.00 s"}},
		{"one call to the mock", slow, true, models(1), "", nil},
		{"one call that is not streamed", slow, false, func(ctx context.Context, a agent) {
			a.plain(ctx, "ask", 9*time.Second)
		}, "wire-bound", []string{"first byte includes all of it"}},
		{"tools in turn", fast, false, func(ctx context.Context, a agent) {
			a.model(ctx)
			a.tool(ctx, "search", 350*ms)
			a.tool(ctx, "fetch", 400*ms)
			a.model(ctx)
		}, "serial", []string{"overlap search and fetch, to save about 350 ms", "buy a faster model"}},
		{"small tools in turn", slow, false, func(ctx context.Context, a agent) {
			a.model(ctx)
			a.tool(ctx, "search", 35*ms)
			a.tool(ctx, "fetch", 40*ms)
			a.model(ctx)
		}, "wire-bound", nil},
		{"serial by need, in turns that overlap", fast, false, func(_ context.Context, a agent) {
			staggered(3, func(int) {
				ctx, turn := a.Tracer.Start(context.Background(), "request")
				defer turn.End()
				for range 2 {
					a.model(ctx)
					a.tool(ctx, "search", 300*ms)
				}
			})
		}, "slow-tool", []string{"The tool search owns", "in 6 calls", "buy a faster model"}},
		{"tools together", fast, false, func(ctx context.Context, a agent) {
			a.model(ctx)
			staggered(3, func(i int) { a.tool(ctx, fmt.Sprint("tool", i), time.Duration(1+i*i)*200*ms) })
			a.model(ctx)
		}, "slow-tool overlap-pays", []string{"keep this shape", "buy a faster model"}},
		{"calls together on a server with room", slow, false, models(6), "wire-bound overlap-pays", nil},
		{"the server queues", mock.Config{FirstToken: time.Second, Slots: 2}, false, models(5),
			"queueing", []string{"have 2 slots", "server's queue", "blame how fast the model writes"}},
		{"the server queues a burst in another order", longStreams, false, func(ctx context.Context, a agent) {
			staggered(5, func(i int) { a.post(ctx, fmt.Sprintf("/v1/chat/completions?late=%dms", 10-2*i), `{"stream":true}`) })
		}, "queueing", []string{"have 2 slots", "3 of 5 calls waited"}},
		{"calls together that differ in length", fast, false, func(ctx context.Context, a agent) {
			staggered(5, func(i int) { a.plain(ctx, "ask", []time.Duration{900, 310, 1400, 470, 730}[i]*ms) })
		}, "wire-bound overlap-pays", nil},
		{"the mock queues", mock.Config{FirstToken: time.Second, Slots: 2}, true, models(5), "overlap-pays", nil},
		{"the client queues", slow, true, func(ctx context.Context, a agent) {
			a.base.MaxConnsPerHost = 1
			models(4)(ctx, a)
		}, "queueing", []string{"client's own limit"}},
		{"errors above a load", refusing, false, func(ctx context.Context, a agent) {
			staggered(8, func(int) { a.plain(ctx, "ask", time.Second) })
		}, "errors-bloom", []string{"cap the calls in flight at 3", "retry harder"}},
		{"errors at any load", fast, false, func(ctx context.Context, a agent) {
			staggered(12, func(i int) { a.post(ctx, "/", []string{"broken", "{}", "{}"}[i%3]) })
		}, "wire-bound overlap-pays", nil},
		{"retries", mock.Config{FirstToken: 100 * ms, RejectAbove: 1}, false, func(ctx context.Context, a agent) {
			go func() { // Someone else has the server for a while.
				res, _ := (&http.Client{Transport: a.base}).Post("http://mock/", "", strings.NewReader(`{"delay_s":0.8}`))
				_ = res.Body.Close()
			}()
			for time.Sleep(ms); a.model(ctx) != http.StatusOK; {
				time.Sleep(500 * ms)
			}
		}, "retries", []string{"2 failed attempts and 1.00 s of backoff", "429"}},
		{"a gap", fast, false, func(ctx context.Context, a agent) {
			a.plain(ctx, "plan", 100*ms)
			time.Sleep(time.Second)
		}, "unclaimed", []string{`1.00 s at 0.100s in "turn" after "plan"`}},
		{"a gap after a model call", fast, false, func(ctx context.Context, a agent) {
			a.model(ctx)
			time.Sleep(time.Second)
		}, "unclaimed", []string{"blame the model"}},
		{"plain requests in turn", fast, true, func(ctx context.Context, a agent) {
			a.plain(ctx, "search", time.Second)
			a.plain(ctx, "fetch", time.Second)
		}, "serial", []string{"whatif --overlap"}},
		{"a person thinks", fast, false, func(ctx context.Context, a agent) {
			_, span := otelpack.Start(ctx, otelpack.StageWait, otelpack.WithTracerProvider(a.Traces))
			time.Sleep(time.Minute)
			span.End()
			a.model(ctx)
		}, "wire-bound", []string{"100% of the active time"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				endpoint := ""
				if c.isMock {
					endpoint = "mock"
				}
				a := agent{
					Agent: testkit.NewAgent(t, exporters.WithSetting("endpoint", endpoint)),
					base:  testkit.Pipes(t, arrivingLate(mock.New(c.server))),
				}
				a.client = &http.Client{Transport: otelocc.NewTransport(a.base, otelocc.WithTracerProvider(a.Traces))}
				ctx, turn := a.Tracer.Start(t.Context(), "turn")
				c.work(ctx, a)
				turn.End()

				run := a.Finish()
				var ids []string
				var stakes []float64
				for _, finding := range gjson.Parse(run.Summary("findings")).Array() {
					ids, stakes = append(ids, finding.Get("id").Str), append(stakes, finding.Get("stake_ms").Num)
				}
				testkit.Equal(t, strings.Join(ids, " "), c.ids)
				if !slices.IsSortedFunc(stakes, func(a, b float64) int { return cmp.Compare(b, a) }) {
					t.Errorf("the stakes of %v are out of order: %v", ids, stakes)
				}
				report := run.Text("report.txt")
				testkit.Has(t, report, c.says...)
				// A word against the model needs its own evidence, so it must come only where it is expected.
				for _, phrase := range []string{"buy a faster model", "blame the model"} {
					if !slices.Contains(c.says, phrase) {
						testkit.Lacks(t, report, phrase)
					}
				}
			})
		})
	}
}
