package stagebarconnector_test

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/goleak"

	"github.com/stagebar/stagebar/exporters/stagebarconnector"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// settle is longer than a turn with a root takes to be closed and sent on.
const settle = 11 * time.Second

func TestConfig(t *testing.T) {
	factory := stagebarconnector.NewFactory()
	testkit.Equal(t, factory.Type().String(), "stagebar")
	testkit.Must(t, componenttest.CheckConfigStruct(factory.CreateDefaultConfig()))
	load := func(settings map[string]any) error {
		config := factory.CreateDefaultConfig().(*stagebarconnector.Config)
		return cmp.Or(confmap.NewFromStringMap(settings).Unmarshal(config), config.Validate())
	}
	testkit.Must(t, load(nil))
	testkit.Must(t, load(map[string]any{
		"wait_after_root": "1s", "max_silence": "1h", "metrics_flush_interval": "1m",
		"max_spans": 1, "max_owners": 1, "max_services": 1,
	}))
	testkit.Has(t, fmt.Sprint(load(map[string]any{"max_spans": 0, "max_silence": "1s"})),
		"max_spans must be more than 0", "max_silence must not be shorter")
	testkit.Has(t, fmt.Sprint(load(map[string]any{"max_span": 1})), "max_span")
}

func TestLifecycle(t *testing.T) {
	factory := stagebarconnector.NewFactory()
	for _, started := range []bool{false, true} {
		c, err := factory.CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(factory.Type()),
			factory.CreateDefaultConfig(), consumertest.NewErr(errors.New("refused")))
		testkit.Must(t, err)
		if started {
			testkit.Must(t, c.Start(t.Context(), componenttest.NewNopHost()))
			testkit.Must(t, c.ConsumeTraces(t.Context(), toTraces("a", drawn{1, 1, 0, 0, 5, "chat m"})))
		}
		testkit.Equal(t, c.Shutdown(t.Context()) != nil, started) // Only then was there something to send.
		testkit.Must(t, c.Shutdown(t.Context()))
	}
}

func TestATurnClosesSoonAfterItsRoot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil)
		r.send("tools", drawn{1, 3, 1, 1000, 3000, "execute_tool test"})
		r.send("agent", drawn{2, 1, 0, 0, 5, "GET /health"})
		time.Sleep(time.Minute)
		r.send("agent", drawn{1, 1, 0, 0, 9000, "turn"}, drawn{1, 4, 1, 4000, 9000, "wait"})
		time.Sleep(2 * time.Second)
		r.send("agent", drawn{1, 2, 1, 0, 2000, "chat m"}, drawn{1, 2, 1, 0, 2000, "chat m"})
		testkit.Equal(t, len(r.sink.AllMetrics()), 0)

		time.Sleep(settle)
		want := map[string]int{
			"agent wire m": 1.5e6, "agent tool test": 1.5e6, "agent other turn": 1e6, "agent wait wait": 5e6,
		}
		testkit.Equal(t, r.owned(), want)
		duration, peak := r.histogram("agent", "stagebar.turn.duration"), r.histogram("agent", "stagebar.turn.occupancy")
		testkit.Equal(t, []float64{float64(duration.Count()), duration.Sum(), peak.Sum()}, []float64{1, 4, 2})
		example := duration.Exemplars().At(0)
		testkit.Equal(t, []any{example.TraceID(), example.SpanID(), example.DoubleValue()},
			[]any{drawn{trace: 1}.traceID(), pcommon.SpanID{1}, 4.0})
		testkit.Equal(t, r.sink.AllMetrics()[0].ResourceMetrics().At(0).Resource().Attributes().AsRaw(),
			map[string]any{"service.name": "agent"})

		r.send("agent", drawn{1, 5, 1, 0, 9000, "chat late"})
		r.stop()
		testkit.Equal(t, r.owned(), want)
		testkit.Equal(t, []int64{r.counted("late_spans"), r.counted("rootless_turns"), r.counted("held_spans")},
			[]int64{1, 0, 0})
	})
}

func TestATurnWithNoRootClosesAfterASilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(c *stagebarconnector.Config) { c.MaxSilence = time.Minute })
		for id := range 3 {
			r.send("a", drawn{1, id + 2, 1, id * 1000, id*1000 + 1000, "chat m"})
			time.Sleep(50 * time.Second)
		}
		testkit.Equal(t, r.counted("held_spans"), 3)
		time.Sleep(10*time.Second + settle)
		testkit.Equal(t, r.owned(), map[string]int{"a wire m": 3e6})
		testkit.Equal(t, r.counted("rootless_turns"), 1)
	})
}

func TestATurnThatOutlivesItsRootStaysOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil)
		r.send("a", drawn{1, 1, 0, 0, 10, "turn/start"}, drawn{1, 3, 2, 0, 1000, "chat m"})
		time.Sleep(time.Minute)
		r.send("a", drawn{1, 4, 2, 1000, 60_000, "chat m"}, drawn{1, 2, 1, 0, 60_000, "task"})
		time.Sleep(settle)
		testkit.Equal(t, r.owned(), map[string]int{"a wire m": 60e6})
	})
}

func TestShutdownCountsWhatIsOpen(t *testing.T) {
	r := start(t, nil)
	r.send("a", drawn{1, 2, 1, 0, 1000, "chat m"}, drawn{2, 1, 0, 0, 500, "walk"})
	r.stop()
	testkit.Equal(t, r.owned(), map[string]int{"a wire m": 1e6, "a walk walk": 0.5e6})
}

func TestPastTheLimitWholeTurnsAreDropped(t *testing.T) {
	r := start(t, func(c *stagebarconnector.Config) { c.MaxSpans = 4 })
	for trace, name := range []string{"chat oldest", "chat b", "chat c"} {
		r.send("a", drawn{trace + 1, 2, 1, 0, 1000, name}, drawn{trace + 1, 3, 1, 1000, 2000, name})
	}
	r.send("a", drawn{1, 1, 0, 0, 2000, "turn"}, drawn{0, 1, 0, 0, 1, "chat no trace id"})
	testkit.Equal(t, []int64{r.counted("dropped_spans"), r.counted("held_spans"), r.counted("late_spans")},
		[]int64{4, 4, 0})

	// A trace that keeps growing takes no other with it.
	r.send("a", drawn{3, 4, 1, 0, 1, "chat c"})
	r.stop()
	testkit.Equal(t, r.owned(), map[string]int{"a wire b": 2e6})
}

func TestOwnersAndServicesAreBoundedAndClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(c *stagebarconnector.Config) { c.MaxOwners, c.MaxServices = 2, 1 })
		for trace, name := range []string{"https://h.example/x?key=1", "https://h.example/x?key=2", "b", "c", "d", "b"} {
			r.send("a", drawn{trace + 1, 1, 0, 0, 1000, "execute_tool " + name})
		}
		r.send("a", drawn{8, 1, 0, 0, 1000, "chat m"})
		r.send("z", drawn{9, 1, 0, 0, 1000, "chat m"})
		time.Sleep(settle)
		testkit.Equal(t, r.owned(), map[string]int{
			"a tool https://h.example/x": 2e6, "a tool b": 2e6, "a tool (overflow)": 2e6,
			"a wire m": 1e6, "(overflow) wire m": 1e6,
		})

		// A service that has gone gives up its place.
		time.Sleep(2 * time.Hour)
		r.send("z", drawn{10, 1, 0, 0, 1000, "chat m"})
		r.stop()
		testkit.Equal(t, r.owned()["z wire m"], 1e6)
	})
}

func TestASessionGoesOnAfterALongSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil)
		r.send("a", drawn{1, 2, 1, 0, 1000, "chat before"})
		time.Sleep(time.Hour)
		r.send("a", drawn{1, 3, 1, 1000, 3_600_000, "wait"}, drawn{1, 4, 1, 3_600_000, 3_602_000, "chat after"},
			drawn{1, 1, 0, 0, 3_602_000, "session"})
		time.Sleep(settle)
		testkit.Equal(t, r.owned(), map[string]int{"a wire before": 1e6, "a wait wait": 3599e6, "a wire after": 2e6})
		testkit.Equal(t, r.counted("late_spans"), 0)
	})
}

// Gemini CLI has a trace for each step of a turn.
func TestTheTracesOfOneTurnCountAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil)
		for i, operation := range []string{"llm_call", "tool_call", "llm_call"} {
			traces := toTraces("gemini-cli", drawn{i + 1, 1, 0, i * 30_000, i*30_000 + 29_000, "step"})
			resource := traces.ResourceSpans().At(0)
			resource.Resource().Attributes().PutInt("process.pid", 7)
			resource.ScopeSpans().At(0).Spans().At(0).Attributes().PutStr("gen_ai.operation.name", operation)
			testkit.Must(t, r.ConsumeTraces(t.Context(), traces))
			time.Sleep(30 * time.Second)
		}
		time.Sleep(11 * time.Minute)
		turns := r.histogram("gemini-cli", "stagebar.turn.duration")
		testkit.Equal(t, []any{turns.Count(), turns.Sum(), r.counted("held_spans")}, []any{uint64(1), 89.0, int64(0)})
	})
}

func TestACallHasItsPriceOrIsCountedAsWithoutOne(t *testing.T) {
	path := filepath.Join(testkit.Write(t, t.TempDir(), "p.csv", "model,input,output\nours,2,10\n"), "p.csv")
	r := start(t, func(c *stagebarconnector.Config) { c.Prices = path })
	traces := toTraces("a", drawn{1, 1, 0, 0, 9, "turn"},
		drawn{1, 2, 1, 0, 3, "chat ours"}, drawn{1, 3, 1, 3, 6, "chat gpt-5"}, drawn{1, 4, 1, 6, 9, "chat new"})
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.Attributes().PutInt("gen_ai.usage.input_tokens", 100_000)
	}
	testkit.Must(t, r.ConsumeTraces(t.Context(), traces))
	r.stop()
	got := map[string]float64{}
	for _, name := range []string{"cost_usd", "calls_without_cost"} {
		for _, point := range r.latest("stagebar." + name)["a"].Sum().DataPoints().All() {
			got[fmt.Sprint(name, " ", point.Attributes().AsRaw()["stagebar.owner"])] = point.DoubleValue()
		}
	}
	testkit.Equal(t, got, map[string]float64{"cost_usd ours": 0.2, "cost_usd gpt-5": 0.125, "calls_without_cost new": 1})
}
