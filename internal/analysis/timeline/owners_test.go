package timeline_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// owners lists the rows of owners.csv, in whole milliseconds.
func owners(t *timeline.Timeline) (rows []string) {
	for _, owner := range t.Owners {
		row := fmt.Sprintf("%s %s %d", owner.Stage, owner.Name, owner.Time.Milliseconds())
		for _, process := range owner.Processes {
			row += fmt.Sprintf(", %s %d", process.Name, process.Time.Milliseconds())
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEachSecondOfACommandHasAnOwner(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(10_000)
	run.Child("hook.sh", 100, 600).With(span.Process | span.Hook)
	run.Child("server", 200, 11_000).With(span.Helper)
	run.Proxied("small", 1000, 1500, 0)
	run.Child("git add", 1400, 4500).With(span.Process)
	first, second := run.Proxied("big", 5000, 5500, 1), run.Proxied("big", 7500, 8000, 2)
	third := run.Proxied("big", 8300, 9000, 0)
	run.Inferred("Bash", first, second)
	run.Child("test.sh", 5600, 7100).With(span.Process)
	run.Inferred("Read", second, third).In(work.Pack)
	run.Inferred("Bash", second, third)

	got := timeline.Analyze(s.Spans)
	testkit.Equal(t, owners(got), []string{
		"wire big 1700", "wire small 500", "tool Bash 2000, test.sh 1500", "tool Bash + Read 300",
		"other git add 3000, git add 3000", "other (shutdown) 1000",
		"other (hooks) 500, hook.sh 500", "other (start-up) 500", "other (unknown) 500",
	})
	testkit.Equal(t, got.Rows.Wall(), 10*time.Second)
	testkit.Equal(t, []int{len(got.Calls), got.Occupancy.Peak(), got.ToolPeak}, []int{7, 1, 1})
	testkit.Equal(t, got.Processes[0], timeline.Process{
		Name: "git add", Runs: 1, Length: 3100 * time.Millisecond, Time: 3 * time.Second, Typical: maybe.Of(3100 * tick),
	})
	testkit.Equal(t, []any{got.Processes[2].Hook, got.Processes[2].Time}, []any{true, 500 * time.Millisecond})
	if helper := got.Helpers[0]; !helper.InStartUp {
		t.Errorf("%+v is not in the start-up", helper)
	}

	bash, together := got.Owners[2], got.Owners[3]
	testkit.Equal(t, []any{bash.Inferred, bash.P95.N(), together.Count, together.P50.Known()},
		[]any{true, 2000 * tick, 2, false})

	alone := timeline.Analyze(got.Partition.SpansByTurn()[0])
	for stage := work.Walk; stage <= work.Idle; stage++ {
		testkit.Equal(t, alone.Rows.Stage(stage), got.Turns[0].Stages[stage])
	}
	testkit.Equal(t, []time.Duration{alone.Rows.Wall(), alone.Processes[0].Time},
		[]time.Duration{8 * time.Second, 3 * time.Second})
}

func TestASubAgentKeepsItsTimeInsideAnInferredTool(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(5000)
	run.Inferred("Task", run.Proxied("main", 0, 500, 1), run.Proxied("main", 4500, 5000, 0))
	run.Inferred("Grep", run.Proxied("helper", 600, 1600, 1), run.Proxied("helper", 3400, 4400, 0)).In(work.Walk)
	got := timeline.Analyze(s.Spans)
	testkit.Equal(t, owners(got), []string{"walk Grep 1800", "wire helper 2000", "wire main 1000", "tool Task 200"})
	testkit.Equal(t, got.Occupancy.Peak(), 1)
}

func TestTheSpanThatExplainsIsNamed(t *testing.T) {
	s := &testkit.Sketch{}
	s.Trace().Child("watcher", 0, 4000)
	turn := s.Trace().Child("turn", 1, 4000)
	turn.Child("Processor.create", 100, 3100).Child("Snapshot.track", 100, 3100).Child("AppProcess.run", 150, 3050)
	turn.Child("exec", 3100, 3300) // Its parent is the whole loop, which says no more.
	turn.Model("m", 3300, 4000)
	testkit.Equal(t, owners(timeline.Analyze(s.Spans)), []string{
		"wire m 700", "other Snapshot.track 3000", "other exec 200", "other turn 99", "other watcher 1",
	})
}

func TestTheTimeAroundARequestIsNotNamedForItsMethod(t *testing.T) {
	s := &testkit.Sketch{}
	call := s.Trace().Model("m", 0, 2000)
	call.Name = "llm_request"
	call.Child("POST", 10, 2000).With(span.ForeignHTTP)
	call.Proxied("m", 1300, 2000, 0)
	testkit.Equal(t, owners(timeline.Analyze(s.Spans)), []string{"wire m 700", "other llm_request 1300"})
}

func TestTheWiresOwnerIsTheUsersNameThenTheModelThenTheServer(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 600)
	turn.Model("m", 0, 300).With(span.Named).Name = "plan"
	turn.Model("m", 300, 500)
	turn.Model("", 500, 600).Detail.Server = "localhost:1"
	testkit.Equal(t, owners(timeline.Analyze(s.Spans)), []string{"wire plan 300", "wire m 200", "wire localhost:1 100"})
}

func TestATurnsFiguresAreThoseOfItAlone(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 3))
		var all []*span.Span
		alone := map[span.TraceID]*timeline.Timeline{}
		for i := range byte(4) {
			spans := randomSpans(r)
			for _, s := range spans {
				s.Trace[0], s.Parent = i, cmp.Or(s.Parent, 999) // With no parent at all, traces would count as one.
			}
			all, alone[spans[0].Trace] = append(all, spans...), timeline.Analyze(spans)
		}
		for _, turn := range timeline.Analyze(all).Turns {
			want := alone[turn.Trace]
			for stage := work.Walk; stage <= work.Idle; stage++ {
				if (turn.Stages[stage] - want.Rows.Stage(stage)).Abs() > time.Microsecond {
					t.Fatalf("seed %d: %s has %v, and %v alone", seed, stage, turn.Stages[stage], want.Rows.Stage(stage))
				}
			}
			testkit.Equal(t, []int{int(turn.Calls), int(turn.Peak)}, []int{len(want.Calls), want.Occupancy.Peak()})
		}
	}
}

func TestPromptPartsAreThoseOfTheLargestPromptAndOfAll(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 600)
	part := func(part, name string, bytes int64) span.PromptPart {
		return span.PromptPart{Part: part, Name: name, Bytes: bytes}
	}
	turn.Model("m", 0, 100).Detail.Prompt = &span.Prompt{
		Bytes: maybe.Of(90), Parts: []span.PromptPart{part("user", "", 30), part("tools", "Read", 60)},
	}
	turn.Model("m", 100, 200).Detail.Prompt = &span.Prompt{
		Bytes: maybe.Of(25), Parts: []span.PromptPart{part("system", "", 5), part("user", "", 20)},
	}
	testkit.Equal(t, timeline.Analyze(s.Spans).PromptParts(), []timeline.PromptPart{
		{part("tools", "Read", 60), 60}, {part("system", "", 0), 5}, {part("user", "", 30), 50},
	})
}

func TestAProgramBesideAHookIsNotTheHooks(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(5000)
	run.Model("m", 0, 1000)
	run.Tool("Agent", 1000, 4000).Model("m", 1000, 1500)
	run.Child("npm test", 2010, 2900).With(span.Process)
	run.Child(work.OwnerHooks, 2000, 3000).In(work.Other).Detail.Command = "lint.sh"
	run.Model("m", 4000, 5000)
	var named []string
	for _, owner := range timeline.Analyze(s.Spans).Owners {
		for _, process := range owner.Processes {
			if owner.Name == work.OwnerHooks {
				named = append(named, process.Name)
			}
		}
	}
	testkit.Equal(t, named, []string{"lint.sh"})
}

func TestAProgramThatAToolLeavesBehindOwnsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		first, second [2]int64 // the lives of test.sh and of sleep
		want          map[string]time.Duration
	}{
		"beside the one that it waits for": {
			[2]int64{1100, 2600}, [2]int64{1140, 3250}, map[string]time.Duration{"test.sh": 1500 * time.Millisecond},
		},
		"but not the one that it stopped waiting for": {
			[2]int64{1100, 1600}, [2]int64{1600, 3250},
			map[string]time.Duration{"test.sh": 500 * time.Millisecond, "sleep": 1200 * time.Millisecond},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &testkit.Sketch{}
			run := s.Command(3500)
			run.Model("m", 0, 1000)
			run.Tool("Execute", 1000, 2800)
			run.Child("test.sh", c.first[0], c.first[1]).With(span.Process)
			run.Child("sleep", c.second[0], c.second[1]).With(span.Process)
			run.Model("m", 2800, 3500)
			got := map[string]time.Duration{}
			for _, process := range timeline.Analyze(s.Spans).Processes {
				got[process.Name] = process.Time
			}
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestAProxiedCallKeepsTheAgentsOwnCost(t *testing.T) {
	s := &testkit.Sketch{}
	s.Command(1000).Proxied("unlisted", 7, 698, 0)
	s.Trace().Model("unlisted", 5, 700).Detail.Cost = maybe.Of(42)
	got := timeline.Analyze(s.Spans)
	got.Price(price.NewList(price.Table{}))
	testkit.Equal(t, []int64{int64(len(got.Calls)), got.Cost.N()}, []int64{1, 42})
}
