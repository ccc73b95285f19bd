package analysis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
)

// pass adds the nth pass, which is one model call of so many milliseconds.
func pass(s *testkit.Sketch, n, length int64) (root, call testkit.Drawn) {
	start := n * 10_000
	root = s.Trace().Child("run agent", start, start+length).With(span.Command | span.Pass)
	return root, root.Model("m", start, start+length)
}

func TestRepeatedWorkShowsItsLowerMedianPass(t *testing.T) {
	var s testkit.Sketch
	for n, length := range []int64{400, 100, 300, 200} {
		pass(&s, int64(n), length)
	}
	r := analysis.New(s.Spans, analysis.Context{})
	testkit.Equal(t, r.Shown, 4)
	testkit.Equal(t, r.Rows.Wall(), 200*time.Millisecond)
	testkit.Equal(t, r.Pass(0).Rows.Wall(), 400*time.Millisecond)
}

func TestTroubleCountsInEveryPassAndAnInterruptedOneInNoMedian(t *testing.T) {
	var s testkit.Sketch
	pass(&s, 0, 100)
	_, failing := pass(&s, 1, 200)
	failing.With(span.Failed)
	interrupted, _ := pass(&s, 2, 1)
	interrupted.With(span.Unfinished)

	r := analysis.New(s.Spans, analysis.Context{})
	testkit.Equal(t, r.Rows.Wall(), 100*time.Millisecond)
	testkit.Equal(t, []int{len(r.Passes), len(r.Interrupted)}, []int{2, 1})
	testkit.Equal(t, r.AllPasses, analysis.Trouble{Errors: 1, Unfinished: 1})
}

func TestWhatStagebarNotedIsNoSettingOfTheUsers(t *testing.T) {
	settings := map[string]string{"cap": "9", names.NotedPrefix + names.NotedTape: "day.tape"}
	r := analysis.New(nil, analysis.Context{Settings: settings})
	testkit.Equal(t, r.Settings, map[string]string{"cap": "9"})
	testkit.Equal(t, r.Noted, map[string]string{names.NotedTape: "day.tape"})
	testkit.Has(t, strings.Join(r.Notes, "\n"), "replayed from the tape day.tape, at pace 1")
	testkit.Equal(t, len(settings), 2) // The caller's map is left as it was.
}

func TestARunWithSpansMissingBlamesNobodyForItsGaps(t *testing.T) {
	gapOwners := func(unwritten int64) (owners map[string]time.Duration, findings int) {
		var s testkit.Sketch
		s.Command(10_000).Model("m", 6000, 7000)
		r := analysis.New(s.Spans, analysis.Context{Unwritten: unwritten})
		owners = map[string]time.Duration{}
		for _, o := range r.Owners {
			if o.Stage == work.Other {
				owners[o.Name] = o.Time
			}
		}
		return owners, len(r.Findings)
	}
	owners, findings := gapOwners(0)
	testkit.Equal(t, owners[work.OwnerStartUp], 6*time.Second)
	if findings == 0 {
		t.Error("the whole run has no finding")
	}
	owners, findings = gapOwners(3)
	testkit.Equal(t, owners, map[string]time.Duration{work.OwnerUnknown: 9 * time.Second})
	testkit.Equal(t, findings, 0)
}

func TestOfTwoEqualTurnsTheEarlierIsTheSlowest(t *testing.T) {
	var s testkit.Sketch
	for n, length := range []int64{300, 100, 300} {
		start := int64(n) * 1000
		s.Trace().Child("turn", start, start+length).Model("m", start, start+length)
	}
	r := analysis.New(s.Spans, analysis.Context{})
	testkit.Equal(t, r.TurnsByTime(), []int{1, 2, 0})
	slowest, count := r.SlowestTurns(1)
	testkit.Equal(t, count, 3)
	testkit.Equal(t, slowest[0].Start, r.Turns[0].Start)
}
