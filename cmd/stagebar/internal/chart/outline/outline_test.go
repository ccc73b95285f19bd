package outline_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/outline"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// expect compares the first turn's rows, each with its indent and the milliseconds for which it held the turn up.
func expect(t *testing.T, s *testkit.Sketch, want ...string) {
	t.Helper()
	var got []string
	for _, row := range outline.New(analysis.New(s.Spans, analysis.Context{})).Turn(0) {
		got = append(got, fmt.Sprintf("%s%s %d", strings.Repeat(" ", row.Depth), row.Name, row.Held/1e6))
	}
	testkit.Equal(t, got, want)
}

func TestOfToolsAtOnceOnlyTheLastToEndHoldsTheTurnUp(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 12_000)
	turn.Model("m", 0, 1000)
	turn.Tool("long", 970, 10_000) // It starts before the reply has ended.
	turn.Tool("short", 1000, 9000)
	turn.Model("m", 11_000, 12_000)
	expect(t, &s, "m 970", "long 9030", "short 0", "(unknown) 1000", "m 1000")
}

func TestACallOfASubAgentWaitedOnlyForItsOwn(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 5000)
	turn.Model("m", 0, 1000)
	slow, quick := turn.Tool("slow", 1000, 5000), turn.Tool("quick", 1005, 2005)
	slow.Model("a", 1000, 2000).Detail.SubAgentType = "Plan"
	slow.Tool("test", 2010, 5000)
	quick.Model("b", 1005, 2005)
	expect(t, &s, "m 1000", "slow 0", " Plan 0", "  a 1000", "  test 2990", "quick 0", " (unnamed) 0", "  b 0")
}

func TestAProcessLiesUnderTheCallThatRanIt(t *testing.T) {
	var s testkit.Sketch
	root := s.Command(9000)
	root.Model("m", 0, 1000)
	root.Child("git status", 200, 300).With(span.Process)
	root.Tool("lint", 1000, 4000).Detail.Command = "npm run lint"
	root.Tool("test", 1001, 8000).Detail.Command = "npm test"
	root.Child("npm test", 1100, 4200).With(span.Process) // It fits the other call's time better.
	root.Child("node", 5000, 6000).With(span.Process)
	root.Model("m", 8000, 9000)
	expect(t, &s, "m 1000", "git status 0", "lint 0", "test 6999", " npm test 0", " node 0", "m 1000")
}

func TestAnApprovalHoldsTheTurnUpInPlaceOfItsCall(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 7000)
	turn.Model("m", 0, 1000)
	turn.Tool("Bash", 1000, 7000).Child(work.OwnerApproval, 1000, 6000).In(work.Wait)
	expect(t, &s, "m 1000", "Bash 1000", " (approval) 5000")
}

func TestEveryCallHasOneRowAndNoMomentIsHeldTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var s testkit.Sketch
		parents := []testkit.Drawn{s.Trace().Child("turn", 0, 2000)}
		for range 30 {
			parent, start := parents[random.IntN(len(parents))], random.Int64N(1000)
			if end := start + random.Int64N(1000); random.IntN(2) == 0 {
				parent.Model("m", start, end)
			} else {
				parents = append(parents, parent.Tool("t", start, end))
			}
		}
		r := analysis.New(s.Spans, analysis.Context{})
		var calls int
		for i, turn := range r.Turns {
			var held int64
			for _, row := range outline.New(r).Turn(int32(i)) {
				if held += row.Held; row.Call >= 0 {
					calls++
				}
			}
			if held <= 0 || held > turn.Length() {
				t.Fatalf("%d ns of a turn of %d were held", held, turn.Length())
			}
		}
		testkit.Equal(t, calls, len(r.Calls))
	}
}
