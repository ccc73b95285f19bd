package whatif_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// Each of these runs is drawn after what a real agent records.

var halfWire = whatif.Change{Scale: map[work.Stage]float64{work.Wire: 0.5}}

func saving(s *testkit.Sketch, change whatif.Change) int64 {
	run := timeline.Analyze(s.Spans)
	return (run.Rows.Wall() - whatif.Predict(run, change).Wall).Round(ms).Milliseconds()
}

func TestAToolThatStartsBeforeTheReplyEndsStillWaitedForIt(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Command(3000).Child("interaction", 100, 2900)
	turn.Model("m", 200, 1000)
	turn.Tool("Bash", 980, 2000)
	turn.Model("m", 2000, 2800)
	testkit.Equal(t, saving(s, halfWire), 390+400)
}

func TestSpansThatMerelyLastHoldNothingBack(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(3000)
	s.Trace().Child("Cli.run", 50, 2950)
	turn := run.Child("turn", 100, 2900)
	turn.Child("socket", 150, 2890)
	turn.Model("m", 200, 1000)
	turn.Child("stream", 205, 2000).Child("event", 950, 999).Tool("exec", 998, 2000)
	turn.Model("m", 2000, 2800)
	testkit.Equal(t, saving(s, halfWire), 399+400)
}

func TestWorkInNoStageStillBoundsAPrediction(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 1000)
	turn.Model("m", 0, 1000)
	turn.Child("index", 5, 905)
	testkit.Equal(t, saving(s, halfWire), 95)

	s = &testkit.Sketch{}
	turn = s.Trace().Child("turn", 0, 4000)
	turn.Model("m", 0, 2900)
	turn.Child("index", 0, 3000)
	turn.Model("m", 3000, 4000)
	testkit.Equal(t, saving(s, halfWire), 500)
}

func TestATitleIsNotWaitedForButARoutingCallIs(t *testing.T) {
	for nextStart, want := range map[int64]int64{820: 350 + 700, 9000: 700} {
		s := &testkit.Sketch{}
		run := s.Command(12_000)
		run.Proxied("small", 100, 800, 0)
		asker := run.Proxied("big", nextStart, nextStart+700, 1)
		run.Inferred("glob", asker, run.Proxied("big", nextStart+1000, nextStart+1700, 0))
		testkit.Equal(t, saving(s, halfWire), want)
	}
}

func TestAnInferredToolIsAsLongAsItsSubAgent(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(5000)
	run.Inferred("Task", run.Proxied("m", 0, 500, 1), run.Proxied("m", 4500, 5000, 0))
	run.Inferred("Grep", run.Proxied("m", 600, 1600, 1), run.Proxied("m", 3400, 4400, 0))
	testkit.Equal(t, saving(s, halfWire), 1500)
}

func TestOwnersAndProcessesCanBeScaled(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(10_000)
	run.Child("git add", 500, 1500).With(span.Process)
	run.Inferred("bash", run.Proxied("m", 2000, 3000, 1), run.Proxied("m", 6000, 7000, 0))
	run.Child("git add", 2500, 3400).With(span.Process) // Half of it ran beside the model.
	run.Child("git add", 4000, 5000).With(span.Process)
	run.Child("test.sh", 4700, 5900).With(span.Process)
	for name, want := range map[string]int64{
		"git add": 1000 + 400 + 700, "test.sh": 900, "bash": 3000, "m": 2000, "(start-up)": 2000,
	} {
		testkit.Equal(t, saving(s, whatif.Change{Owners: map[string]float64{name: 0}}), want)
	}
}

func TestALimiterIsHonoured(t *testing.T) {
	limited := func(call testkit.Drawn, queued int64) {
		call.With(span.Measured).Detail.Slots = maybe.Of(2)
		call.Detail.Phases[work.Queue] = maybe.Of(time.Duration(queued) * ms)
	}
	serial := &testkit.Sketch{}
	turn := serial.Trace().Child("turn", 0, 4200)
	turn.Model("m", 0, 100)
	for i := range int64(4) {
		limited(turn.Tool("fetch", 100+i*1000, 1100+i*1000), 0)
	}
	turn.Model("m", 4100, 4200)
	testkit.Equal(t, saving(serial, whatif.Change{Overlap: whatif.Candidates(timeline.Analyze(serial.Spans))}), 2000)

	// The third tool waits for a slot, so it gains from the others being faster.
	queued := &testkit.Sketch{}
	turn = queued.Trace().Child("turn", 0, 2000)
	limited(turn.Tool("slow", 0, 1000), 0)
	limited(turn.Tool("slow", 0, 1000), 0)
	limited(turn.Tool("last", 0, 2000), 1000)
	testkit.Equal(t, saving(queued, whatif.Change{Owners: map[string]float64{"slow": 0.5}}), 500)
}

func TestItSaysWhereATraceCannotTell(t *testing.T) {
	doubts := func(s *testkit.Sketch) string { return strings.Join(whatif.Doubts(timeline.Analyze(s.Spans)), " ") }
	s := &testkit.Sketch{}
	s.Trace().Child("turn", 0, 1000).Tool("t", 0, 1000)
	testkit.Has(t, doubts(s), "No model call was seen")
	s.Trace().Child("turn", 1000, 2000).Model("m", 1000, 2000)
	testkit.Equal(t, doubts(s), "")
	s.Trace().Child("turn", 1500, 2500).Model("m", 1500, 2500)
	testkit.Has(t, doubts(s), "Turns ran at the same time")
}

func TestAProgramsNameCoversItsSubcommands(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(3000)
	run.Model("m", 0, 500)
	run.Child("git add", 500, 1500).With(span.Process)
	run.Child("git diff", 1500, 1800).With(span.Process)
	run.Child("gitk", 1800, 2500).With(span.Process)
	run.Model("m", 2500, 3000)
	testkit.Equal(t, saving(s, whatif.Change{Owners: map[string]float64{"git": 0}}), 1300)
	testkit.Equal(t, saving(s, whatif.Change{Owners: map[string]float64{"git": 0, "git add": 0.5}}), 800)
	if names := whatif.Scalable(timeline.Analyze(s.Spans)); !slices.Contains(names, "git") {
		t.Errorf("git is not among %q", names)
	}
}

func TestALargeToolAndTheStartUpAreLevers(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(5000)
	run.Model("m", 1000, 1500)
	run.Tool("glob", 1500, 4480).In(work.Walk)
	run.Tool("grep", 4480, 4500).In(work.Walk)
	run.Model("m", 4500, 5000)
	walls := map[string]time.Duration{}
	for _, lever := range whatif.Levers(timeline.Analyze(s.Spans)) {
		for name := range lever.Change.Owners {
			walls[name] = lever.Wall
		}
	}
	testkit.Equal(t, walls, map[string]time.Duration{"glob": 3510 * ms, work.OwnerStartUp: 4500 * ms})
}
