package whatif_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

const (
	ms       = time.Millisecond
	rounding = 2 * time.Microsecond // of a prediction and of a measurement
)

// loop is a random agent that forks and joins. The seed fixes its plan, so it can
// be run again with a change.
type loop struct {
	tracer  trace.Tracer
	scale   map[work.Stage]float64
	overlap bool
	flat    bool
}

func (l loop) stage(ctx context.Context, r *rand.Rand, stage work.Stage, name string, inside func(context.Context)) {
	ctx, span := l.tracer.Start(ctx, name, trace.WithAttributes(
		attribute.String("stagebar.stage", stage.String()), attribute.Bool("stagebar.call.read_only", true)))
	defer span.End()
	factor, ok := l.scale[stage]
	if !ok {
		factor = 1
	}
	time.Sleep(time.Duration(factor * float64(time.Duration(10_000+r.IntN(500_000))*time.Microsecond)))
	if inside != nil {
		inside(ctx)
	}
}

func (l loop) run(ctx context.Context, seed uint64, depth int) {
	r := rand.New(rand.NewPCG(seed, 5))
	l.stage(ctx, r, work.Pack, "pack", nil)
	for range 1 + r.IntN(3) {
		l.ask(ctx, r)
		time.Sleep(time.Duration(r.IntN(20)*(1-depth)) * ms) // Inside a tool it would be the tool's time.
		var tools sync.WaitGroup
		forks, wrapped := r.IntN(2) == 0 || l.overlap, r.IntN(3) == 0
		for i := range r.IntN(4) {
			seed := r.Uint64()
			tools.Go(func() { l.tool(ctx, seed, fmt.Sprint("tool", i), wrapped, depth) })
			if !forks {
				tools.Wait()
			}
		}
		tools.Wait()
	}
	l.ask(ctx, r)
}

func (l loop) ask(ctx context.Context, r *rand.Rand) {
	ctx, span := l.tracer.Start(ctx, "step")
	defer span.End()
	l.stage(ctx, r, work.Wire, "ask", nil)
	l.stage(ctx, r, work.Parse, "parse", nil)
}

func (l loop) tool(ctx context.Context, seed uint64, name string, wrapped bool, depth int) {
	if wrapped {
		var span trace.Span
		ctx, span = l.tracer.Start(ctx, "dispatch")
		defer span.End()
	}
	l.stage(ctx, rand.New(rand.NewPCG(seed, 6)), work.Tool, name, func(ctx context.Context) {
		if depth == 0 && seed%4 == 0 { // a sub-agent
			l.run(ctx, seed, 1)
		}
	})
}

// fanOut forks branches that take the same steps, with no span around any branch.
func (l loop) fanOut(ctx context.Context, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 7))
	for range 1 + r.IntN(3) {
		l.stage(ctx, r, work.Wire, "plan", nil)
		steps := make([]work.Stage, 2+r.IntN(3))
		for i := range steps {
			steps[i] = []work.Stage{work.Pack, work.Wire, work.Tool}[r.IntN(3)]
		}
		var branches sync.WaitGroup
		for range 2 + r.IntN(3) {
			own := rand.New(rand.NewPCG(r.Uint64(), 8))
			branches.Go(func() {
				for _, stage := range steps {
					l.stage(ctx, own, stage, stage.String(), nil)
				}
			})
		}
		branches.Wait()
	}
	l.stage(ctx, r, work.Wire, "recap", nil)
}

func record(t *testing.T, seed uint64, l loop) (recorded *timeline.Timeline) {
	synctest.Test(t, func(t *testing.T) {
		agent := testkit.NewAgent(t)
		l.tracer = agent.Tracer
		ctx, turn := l.tracer.Start(t.Context(), "turn")
		if l.flat {
			l.fanOut(ctx, seed)
		} else {
			l.run(ctx, seed, 0)
		}
		turn.End()
		spans := spansOf(t, agent)
		for _, span := range spans {
			// Plain requests inside a tool would be the tool's time.
			span.Kind = map[work.Kind]work.Kind{work.HTTPCall: work.ModelCall, work.ToolCall: work.ToolCall}[span.Kind]
		}
		recorded = timeline.Analyze(spans)
	})
	return recorded
}

func TestPredictionsEqualTheChangedAgent(t *testing.T) {
	for seed := range uint64(40) {
		before := record(t, seed, loop{})
		testkit.Equal(t, whatif.Predict(before, whatif.Change{}).Rows().Wall(), before.Rows.Wall())
		for _, changed := range []loop{
			{scale: map[work.Stage]float64{work.Wire: 0.5}},
			{scale: map[work.Stage]float64{work.Wire: 3, work.Tool: 0.25}},
			{overlap: true},
			{overlap: true, scale: map[work.Stage]float64{work.Wire: 0.5}},
		} {
			change := whatif.Change{Scale: changed.scale}
			if changed.overlap {
				change.Overlap = overlap.Candidates(before)
			}
			predicted, measured := whatif.Predict(before, change), record(t, seed, changed).Rows
			wireError := predicted.Rows().Stage(work.Wire) - measured.Stage(work.Wire)
			if (predicted.Wall-measured.Wall()).Abs() > rounding || wireError.Abs() > rounding {
				t.Errorf("seed %d, %+v: predicted %v, and measured %v", seed, changed, predicted.Wall, measured.Wall())
			}
		}
	}
}

func TestBranchesWithNoSpanOfTheirOwnDoNotWaitForEachOther(t *testing.T) {
	for seed := range uint64(40) {
		before := record(t, seed, loop{flat: true})
		for _, scale := range []map[work.Stage]float64{{work.Wire: 0.5}, {work.Wire: 3, work.Tool: 0.25}} {
			predicted := whatif.Predict(before, whatif.Change{Scale: scale}).Wall
			measured := record(t, seed, loop{flat: true, scale: scale}).Rows.Wall()
			if (predicted - measured).Abs() > rounding {
				t.Errorf("seed %d, %v: predicted %v, and measured %v", seed, scale, predicted, measured)
			}
		}
	}
}

func TestNamedCallsOverlapRoundByRound(t *testing.T) {
	checked := 0
	for seed := range uint64(20) {
		before := record(t, seed, loop{})
		groups, err := whatif.Named(before, []string{"tool0", "tool1", "tool2"})
		if err != nil || slices.ContainsFunc(before.Calls, func(c timeline.Call) bool { return c.Within != tree.None }) {
			continue // A name is missing, or sub-agents have tools of the same names.
		}
		checked++
		predicted := whatif.Predict(before, whatif.Change{Overlap: groups})
		testkit.Equal(t, predicted.Wall, record(t, seed, loop{overlap: true}).Rows.Wall())
	}
	if checked == 0 {
		t.Error("no seed gave a run with all three names and no sub-agent")
	}
}

// burst records 24 calls of different lengths, through a limiter, to a server with 4 slots.
func burst(t *testing.T, size int) (recorded *timeline.Timeline) {
	synctest.Test(t, func(t *testing.T) {
		slots, agent := make(chan struct{}, 4), testkit.NewAgent(t)
		base := testkit.Pipes(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			slots <- struct{}{}
			defer func() { <-slots }()
			length, _ := time.ParseDuration(r.URL.RawQuery)
			time.Sleep(length)
		}))
		client := &http.Client{Transport: otelocc.NewTransport(base,
			otelocc.WithTracerProvider(agent.Traces), otelocc.WithLimiter(otelocc.NewLimiter(size)))}
		defer client.CloseIdleConnections()
		ctx, turn := agent.Tracer.Start(t.Context(), "turn")
		var calls sync.WaitGroup
		for i := range 24 {
			calls.Go(func() {
				req, _ := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://stub?%dms", 500+i*7%50), nil)
				res, err := client.Do(req)
				testkit.Must(t, err)
				testkit.Must(t, res.Body.Close())
			})
			time.Sleep(ms)
		}
		calls.Wait()
		turn.End()
		recorded = timeline.Analyze(spansOf(t, agent))
	})
	return recorded
}

func TestACapIsPricedByWhatTheRunShowedOfTheServer(t *testing.T) {
	for _, sizes := range [][2]int{{1, 2}, {1, 4}, {4, 1}, {8, 2}, {8, 4}, {8, 16}} {
		predicted := whatif.Predict(burst(t, sizes[0]), whatif.Change{Cap: sizes[1]})
		if measured := burst(t, sizes[1]).Rows.Wall(); (predicted.Wall - measured).Abs() > measured/100 {
			t.Errorf("from %d to %d: predicted %v, and measured %v", sizes[0], sizes[1], predicted.Wall, measured)
		}
	}
	testkit.Has(t, whatif.Predict(burst(t, 8), whatif.Change{Cap: 16}).Assumptions()[0], "4 slots")
	testkit.Has(t, whatif.Predict(burst(t, 2), whatif.Change{Cap: 16}).Assumptions()[0], "up to 2", "assumes no queue")
}

func spansOf(t *testing.T, agent *testkit.Agent) (spans []*span.Span) {
	for line := range strings.Lines(agent.Finish().Text("trace.jsonl")) {
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(line))
		testkit.Must(t, err)
		spans = append(spans, span.Records{dialect.Read(traces).Spans}.Spans()...)
	}
	return spans
}
