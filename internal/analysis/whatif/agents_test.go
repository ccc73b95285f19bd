package whatif_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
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
	testkit.Equal(t, saving(serial, whatif.Change{Overlap: overlap.Candidates(timeline.Analyze(serial.Spans))}), 2000)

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

func TestToolsThatTheAgentTimedOverlapBehindTheProxyToo(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(1450)
	asker, answerer := run.Proxied("m", 0, 200, 3), run.Proxied("m", 1250, 1450, 0)
	for i, name := range []string{"a", "b", "c"} {
		run.Tool(name, 200+int64(i)*350, 550+int64(i)*350)
		run.Inferred(name, asker, answerer)
	}
	groups, err := whatif.Named(timeline.Analyze(s.Spans), []string{"a", "b", "c"})
	testkit.Must(t, err)
	testkit.Equal(t, saving(s, whatif.Change{Overlap: groups}), 700)
}

func TestToolsThatNobodyTimedCannotBeOverlapped(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(1450)
	asker, answerer := run.Proxied("m", 0, 200, 2), run.Proxied("m", 1250, 1450, 0)
	run.Inferred("a", asker, answerer)
	run.Inferred("b", asker, answerer)
	_, err := whatif.Named(timeline.Analyze(s.Spans), []string{"a", "b"})
	testkit.Has(t, fmt.Sprint(err), "nothing timed a and b one by one")
}

func TestAPollIsAsLongAsWhatItWaitsFor(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(16_600)
	run.Model("m", 0, 500)
	run.Tool("Bash", 500, 600).With(span.Launches).Detail.Command = "npm run build"
	run.Model("m", 600, 1100)
	run.Tool("Bash", 1100, 16_100).With(span.Polls)
	run.Child("sleep", 1110, 16_090).With(span.Process)
	run.Model("m", 16_100, 16_600)
	for name, want := range map[string]int64{"sleep": 0, "Bash": 50, "npm run build": 7550} {
		testkit.Equal(t, saving(s, whatif.Change{Owners: map[string]float64{name: 0.5}}), want)
	}
}

func TestLeversGoByWhatTheySave(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 200_000)
	turn.Model("m", 0, 1000)
	turn.Tool("grep", 1000, 1005)
	turn.Tool("read", 1005, 1010)
	turn.Model("m", 1010, 2000)
	turn.Tool("Bash", 2000, 110_000).Child(work.OwnerApproval, 2000, 104_000).In(work.Wait)
	turn.Child(work.OwnerHooks, 110_000, 140_000).In(work.Other)
	turn.Model("m", 140_000, 180_000).With(span.Compaction)
	turn.Model("m", 180_000, 200_000)
	s.Trace().Child("turn", 90_000_000, 90_001_000).Model("m", 90_000_000, 90_001_000) // the next day
	var got []string
	for _, lever := range whatif.Levers(timeline.Analyze(s.Spans)) {
		got = append(got, fmt.Sprint(lever.Change.Owners, len(lever.Change.Overlap), lever.Saving))
	}
	testkit.Equal(t, got[:4], []string{
		"map[(approval):0.5] 0 51s", "map[] 0 31.495s", "map[(compaction):0.5] 0 20s", "map[(hooks):0.5] 0 15s",
	})
}

func TestOnlyToolsThatReadAreOverlapped(t *testing.T) {
	for tools, want := range map[string][]string{
		"write_config run_tests":          nil,
		"read_config write_config search": nil,
		"search fetch edit grep getIssue": {"search", "fetch", "grep", "getIssue"},
		"migrate search":                  nil,
		"findAndReplace mcp__db__query":   nil,
	} {
		s := &testkit.Sketch{}
		turn := s.Trace().Child("turn", 0, 9000)
		turn.Model("m", 0, 1000)
		for i, name := range strings.Fields(tools) {
			turn.Tool(name, int64(i+1)*1000, int64(i+2)*1000)
		}
		turn.Model("m", 8000, 9000)
		run := timeline.Analyze(s.Spans)
		testkit.Equal(t, overlap.Names(run, overlap.Candidates(run)), want)
	}
}

func TestAHookInTheGapOfATurnIsAStepOfIt(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(7100)
	turn := s.Trace().Child("interaction", 50, 7050)
	for round := range int64(2) {
		turn.Model("m", 100+round*3000, 1000+round*3000)
		turn.Tool("Edit", 1000+round*3000, 1090+round*3000)
		run.Child("lint.sh", 1095+round*3000, 3095+round*3000).With(span.Process | span.Hook)
	}
	turn.Model("m", 6100, 7000)
	testkit.Equal(t, saving(s, halfWire), 1350)
	testkit.Equal(t, saving(s, whatif.Change{Owners: map[string]float64{work.OwnerHooks: 0.5}}), 2000)
}

func TestASpanThatEndedBeforeItsToolBeganHoldsNothingBack(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(3000)
	for _, at := range []int64{100, 1100} {
		run.Child("resolve", at-10, at-5).Tool("glob", at+810, at+900)
		run.Model("m", at, at+800)
	}
	run.Model("m", 2100, 2900)
	testkit.Equal(t, saving(s, halfWire), 1200)
}

func TestACallThatSaysItIsForATitleIsNotWaitedFor(t *testing.T) {
	s := &testkit.Sketch{}
	run := s.Command(2000)
	run.Proxied("small", 100, 800, 0).With(span.Aside)
	run.Proxied("big", 900, 1900, 0)
	testkit.Equal(t, saving(s, halfWire), 500)
}
