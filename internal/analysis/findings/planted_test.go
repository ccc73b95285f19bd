package findings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// runsOfEach is the number of seeded runs for each cause. Healthy runs get five times as many.
const runsOfEach = 200

// someOfTheRun returns a loss that a user would notice: 15 to 100% on top of the healthy run's calls.
func (w *world) someOfTheRun() time.Duration {
	return max(scaled(w.usualCall(), float64(w.total())*between(w.Rand, 0.15, 1)), 2*time.Second)
}

func (w *world) oneLongTurn() { w.users, w.turns, w.calls = 1, 1, between(w.Rand, 15, 60) }

func plantQueue(streamed bool) func(*world) {
	return func(w *world) {
		w.streamed, w.slots = streamed, between(w.Rand, 1, 7)
		w.users, w.turns, w.calls = w.slots*between(w.Rand, 2, 5)+1, between(w.Rand, 2, 5), between(w.Rand, 2, 5)
	}
}

func plantCacheMiss(promptsSeen bool) func(*world) {
	return func(w *world) {
		w.caches, w.promptsSeen, w.calls = true, promptsSeen, max(w.calls, 4)
		w.prefill = scaled(w.usualCall(), between(w.Rand, 0.8, 3)) / time.Duration(w.prompt)
		often := between(w.Rand, 0.5, 1.2)
		w.change = func(c *modelCall, _ int, _ float64) {
			if c.continues && w.Float64() < often {
				c.cached, c.promptBreak = 0, work.BreakSystem
			}
		}
	}
}

var causes = []struct {
	name, id string
	plant    func(*world)
}{
	{"a stream falls silent", "stall", func(w *world) {
		w.streamed = true
		victim, silence := w.IntN(w.total()), w.someOfTheRun()
		w.change = func(c *modelCall, number int, _ float64) {
			if number == victim {
				c.silence = silence
			}
		}
	}},
	{"one call is stuck", "outlier", func(w *world) {
		victim, wait := w.IntN(w.total()), max(w.someOfTheRun(), 8*w.usualCall())
		w.change = func(c *modelCall, number int, _ float64) {
			if number == victim {
				c.extraWait = wait
			}
		}
	}},
	{"the server slows down at once", "slowing", func(w *world) {
		w.turns = max(w.turns, 4)
		from, wait := between(w.Rand, 0.35, 0.65), scaled(w.usualCall(), between(w.Rand, 1.5, 5))
		w.change = func(c *modelCall, _ int, progress float64) {
			if progress > from {
				c.extraWait = wait
			}
		}
	}},
	{"the prompt grows, with no cache", "slowing", func(w *world) {
		w.oneLongTurn()
		w.caches, w.growth = false, between[int64](w.Rand, 1500, 4000)
		w.prefill = scaled(w.usualCall(), between(w.Rand, 3.0, 8)) / time.Duration(w.growth*int64(w.calls))
	}},
	{"the model reasons at length", "reasoning", func(w *world) {
		tokens, hidden := w.reply*between[int64](w.Rand, 3, 20), w.IntN(2) > 0
		w.change = func(c *modelCall, _ int, _ float64) {
			c.reasoning, c.hidesReasoning = int64(w.noisy(time.Duration(tokens))), hidden
		}
	}},
	{"few slots, streamed", "queueing", plantQueue(true)},
	{"few slots, not streamed", "queueing", plantQueue(false)},
	{"the system prompt changes", "cache-miss", plantCacheMiss(true)},
	{"the cache misses, in a trace", "cache-miss", plantCacheMiss(false)},
	{"unused tools fill the prompt", "heavy-prompt", func(w *world) {
		w.caches, w.promptsSeen, w.prompt = false, true, between[int64](w.Rand, 20_000, 60_000)
		w.prefill = scaled(w.usualCall(), between(w.Rand, 1.0, 3)) / time.Duration(w.prompt)
		w.change = func(c *modelCall, _ int, _ float64) {
			c.parts = []span.PromptPart{
				{Part: work.PartTools, Name: "idle", Bytes: 3 * w.prompt},
				{Part: work.PartUser, Bytes: 4*c.input - 3*w.prompt},
			}
		}
	}},
	{"calls are refused and retried", "retries", func(w *world) {
		w.users, w.calls = 1, max(w.calls, 6)
		w.change = func(c *modelCall, number int, _ float64) {
			if number%3 == 1 {
				c.backoff = w.noisy(3 * w.usualCall())
			}
		}
	}},
	{"tools run in turn", "serial", func(w *world) {
		w.tools = func() []toolCall {
			length := w.usualCall()
			return []toolCall{
				{"search", w.noisy(length), work.Tool}, {"fetch", w.noisy(length), work.Tool},
				{"get_issue", w.noisy(length), work.Tool},
			}
		}
	}},
	{"one tool is slow", "slow-tool", func(w *world) {
		w.calls = max(w.calls, 4)
		length := scaled(w.usualCall(), between(w.Rand, 1.0, 5))
		w.tools = func() []toolCall { return []toolCall{{"run_tests", w.noisy(length), work.Tool}} }
	}},
	{"the tree is walked for every call", "local-bound", func(w *world) {
		w.calls = max(w.calls, 4)
		w.tools = func() []toolCall { return []toolCall{{"walk", w.noisy(3 * w.usualCall()), work.Walk}} }
	}},
	{"work that is not instrumented", "unclaimed", func(w *world) {
		w.users, w.calls = 1, max(w.calls, 4)
		w.tools = func() []toolCall { return []toolCall{{"index", w.noisy(3 * w.usualCall()), work.NoStage}} }
	}},
}

func (w *world) findings() []findings.Finding {
	return findings.Of(timeline.Analyze(w.run()), findings.Setting{})
}

func idsOf(found []findings.Finding) (ids []string) {
	for _, f := range found {
		ids = append(ids, f.ID)
	}
	return ids
}

// Run this with -v for the table.
func TestTheTopFindingNamesThePlantedCause(t *testing.T) {
	t.Parallel()
	for _, cause := range causes {
		named, instead := 0, map[string]int{}
		for seed := range uint64(runsOfEach) {
			w := healthyWorld(seed)
			cause.plant(w)
			top := append(idsOf(w.findings()), "nothing")[0]
			if top == cause.id {
				named++
			} else {
				instead[top]++
			}
		}
		t.Logf("%-36s %-13s %d of %d %v", cause.name, cause.id, named, runsOfEach, instead)
		if 100*named < 95*runsOfEach {
			t.Errorf("%s: named in under 95%% of the runs", cause.name)
		}
	}
}

func TestHealthyRunsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	const runs = 5 * runsOfEach
	alarms := map[string]int{}
	alarmed := 0
	for seed := range uint64(runs) {
		// It is true of a healthy run that the wire owns it.
		ids := slices.DeleteFunc(idsOf(healthyWorld(seed).findings()), func(id string) bool { return id == "wire-bound" })
		if len(ids) > 0 {
			alarmed++
			alarms[strings.Join(ids, " ")]++
		}
	}
	t.Logf("false alarms in %d of %d healthy runs %v", alarmed, runs, alarms)
	if 100*alarmed > 2*runs {
		t.Error("that is over 2%")
	}
}

func TestQueueingCountsTheSlots(t *testing.T) {
	t.Parallel()
	for _, streamed := range []bool{true, false} {
		right := 0
		for seed := range uint64(runsOfEach) {
			w := healthyWorld(seed)
			plantQueue(streamed)(w)
			found := w.findings()
			if len(found) > 0 && strings.Contains(found[0].Text, fmt.Sprintf("have %d slot", w.slots)) {
				right++
			}
		}
		t.Logf("streamed %v: the slots are right in %d of %d", streamed, right, runsOfEach)
		if 100*right < 90*runsOfEach {
			t.Errorf("streamed %v: %d of %d is under 90%%", streamed, right, runsOfEach)
		}
	}
}

func BenchmarkOf(b *testing.B) {
	w := healthyWorld(1)
	w.users, w.turns, w.calls, w.streamed, w.caches = 50, 1000, 5, true, true
	line := timeline.Analyze(w.run())
	b.ReportAllocs()
	for b.Loop() {
		findings.Of(line, findings.Setting{})
	}
	b.ReportMetric(float64(line.Spans), "spans")
}
