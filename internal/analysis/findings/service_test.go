package findings_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/testkit"
)

func ids(s *testkit.Sketch) (ids []string) {
	for _, f := range findings.Of(timeline.Analyze(s.Spans), false) {
		ids = append(ids, f.ID)
	}
	return ids
}

func TestHealthChecksAreNoCause(t *testing.T) {
	s := &testkit.Sketch{}
	for second := range int64(600) {
		s.Trace().Child("GET /healthz", second*1000, second*1000+60)
		if second%60 == 0 {
			s.Trace().Child("POST /chat", second*1000+100, second*1000+2100).Model("m", second*1000+100, second*1000+2100)
		}
	}
	testkit.Equal(t, ids(s), []string{"wire-bound"})
}

// wholeReplies draws 24 calls that are not streamed, with replies of very different lengths.
func wholeReplies(length func(call, tokens int64) int64) *testkit.Sketch {
	s, at := &testkit.Sketch{}, int64(0)
	turn := s.Trace().Child("turn", 0, 0)
	for call := range int64(24) {
		tokens := []int64{40, 400, 100, 250}[call%4]
		turn.End = turn.Model("m", at, at+length(call, tokens)).Tokens(1000, int(tokens)).End
		at += length(call, tokens)
	}
	return s
}

func TestCausesShowInRepliesThatAreNotStreamed(t *testing.T) {
	testkit.Equal(t, ids(wholeReplies(func(_, tokens int64) int64 { return 300 + 10*tokens })), []string{"wire-bound"})
	testkit.Equal(t, ids(wholeReplies(func(call, tokens int64) int64 { return 300 + (10+call/12*20)*tokens })), []string{"slowing"})
	testkit.Equal(t, ids(wholeReplies(func(call, tokens int64) int64 {
		return 300 + 10*tokens + map[int64]int64{7: 20_000}[call]
	})), []string{"outlier"})
}
