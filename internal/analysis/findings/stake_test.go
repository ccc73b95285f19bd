package findings_test

import (
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

type stakes map[string]time.Duration

func stakesOf(s *testkit.Sketch) stakes {
	all := stakes{}
	for _, f := range findings.Of(timeline.Analyze(s.Spans), findings.Setting{}) {
		all[f.ID] = f.Stake
	}
	return all
}

func TestTimeThatOverlapSavedIsNoStake(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 1000)
	for range 4 {
		stream(turn, 0, 500, 500)
	}
	expect(t, &s, "wire-bound overlap-pays")
	testkit.Equal(t, stakesOf(&s), stakes{"wire-bound": time.Second, "overlap-pays": 0})
}

func TestCallsThatRanTogetherShareTheirTime(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 4000)
	for range 2 {
		stream(turn, 0, 100, 2900).Detail.LongestGap = maybe.Of(2000 * ms)
	}
	testkit.Equal(t, stakesOf(&s)["stall"], 2*time.Second)
}

func TestAWaitForAPersonDoesNotShrinkAStake(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 63_000)
	stream(turn, 0, 100, 2900).Detail.LongestGap = maybe.Of(2000 * ms)
	turn.Tool("ask", 3000, 63_000).In(work.Wait)
	testkit.Equal(t, stakesOf(&s), stakes{"stall": 2 * time.Second})
}

func TestManyRefusalsComeFirstThoughTheyAreQuick(t *testing.T) {
	var s testkit.Sketch
	for i := range int64(3) {
		stream(s.Trace(), i, 500, 500)
	}
	for i := range int64(5) {
		s.Trace().Model("m", 10+i, 11+i).With(span.Failed).Detail.Error = "429"
	}
	s.Trace().Child("turn", 1002, 3000).Tool("build", 1002, 3000)
	expect(t, &s, "errors-bloom slow-tool")
	if stake := stakesOf(&s)["errors-bloom"]; stake <= 0 || stake > 5*ms {
		t.Errorf("five refusals of 1 ms have a stake of %v", stake)
	}
}

func TestAnExplainedHeavyPromptKeepsItsStakeAndComesLast(t *testing.T) {
	s, calls := inARow(2000, 2000, 2000)
	for _, call := range calls {
		parts := []span.PromptPart{{Part: work.PartSystem, Bytes: 100_000}}
		call.Detail.Prompt = &span.Prompt{Bytes: maybe.Of(100_000), Parts: parts}
	}
	alone := stakesOf(s)["heavy-prompt"]
	calls[2].End += int64(1000 * ms)
	calls[2].Detail.LongestGap = maybe.Of(1000 * ms)
	expect(t, s, "stall heavy-prompt")
	if got := stakesOf(s)["heavy-prompt"]; (got - alone).Abs() > 10*ms {
		t.Errorf("the stake went from %v to %v", alone, got)
	}
}

func TestNoStakeExceedsTheActiveTime(t *testing.T) {
	t.Parallel()
	for _, cause := range causes {
		for seed := range uint64(20) {
			w := healthyWorld(seed)
			cause.plant(w)
			line := timeline.Analyze(w.run())
			for _, f := range findings.Of(line, findings.Setting{}) {
				if active := line.Rows.Active(); f.Stake < 0 || f.Stake > active {
					t.Errorf("%s, seed %d: %s has %v of %v", cause.name, seed, f.ID, f.Stake, active)
				}
			}
		}
	}
}
