package report_test

import (
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/testkit"
)

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestTimeBetweenCallsWithNoParentIsNotPassedOverInSilence(t *testing.T) {
	const warning = "No stage owns 2.00 s"
	bare, service := &testkit.Sketch{}, &testkit.Sketch{}
	for _, at := range []int64{0, 1500, 3000} {
		bare.Trace().Model("m", at, at+500)
		service.Trace().Child("POST /chat", at, at+500).Model("m", at, at+500)
	}
	testkit.Has(t, unwrapped(textOf(t, bare)), warning)
	testkit.Lacks(t, unwrapped(textOf(t, service)), warning)
}

// searching adds a pass in which a search takes that many milliseconds.
func searching(s *testkit.Sketch, start, length int64) testkit.Drawn {
	pass := s.Trace().Child("run agent", start, start+length+400).With(span.Command | span.Pass)
	pass.Model("m", start, start+200)
	pass.Tool("glob", start+200, start+200+length).In(work.Walk)
	pass.Model("m", start+200+length, start+400+length)
	return pass
}

func TestALargeFolderIsNamedWhicheverPassIsShown(t *testing.T) {
	s := &testkit.Sketch{}
	searching(s, 0, 2000)
	searching(s, 10_000, 3000).Child("fat/", 13_400, 13_400).With(span.Folder).Detail.Files = maybe.Of(30_000)
	inOrder(t, unwrapped(textOf(t, s)), "glob owns 2.00 s", "fat/ holds 30,000 files")
}

func TestAModelReplayedAtAnotherPaceIsNotJudged(t *testing.T) {
	s := &testkit.Sketch{}
	searching(s, 0, 2000)
	for pace, judged := range map[string]bool{"1": true, "0": false, "0.5": false} {
		context := analysis.Context{Settings: map[string]string{names.NotedPrefix + names.NotedPace: pace}}
		testkit.Equal(t, strings.Contains(reportOf(t, s, context, screen.FullWidth), "faster model"), judged)
	}
}

func TestAFailedRunSaysWhyAtTheTop(t *testing.T) {
	s := &testkit.Sketch{}
	s.Command(100).Proxied("m", 50, 51, 0).With(span.Failed).Detail.Error = "connection_refused"
	text := unwrapped(textOf(t, s))
	inOrder(t, text, "Failed: 1 span", "Errors: connection_refused.", "in flight")
	testkit.Lacks(t, text, "whatif")
}
