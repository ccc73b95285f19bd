package findings_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestHealthChecksAreNoCause(t *testing.T) {
	s := &testkit.Sketch{}
	for second := range int64(600) {
		s.Trace().Child("GET /healthz", second*1000, second*1000+60)
		if second%60 == 0 {
			s.Trace().Child("POST /chat", second*1000+100, second*1000+2100).Model("m", second*1000+100, second*1000+2100)
		}
	}
	expect(t, s, "wire-bound")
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
	expect(t, wholeReplies(func(_, tokens int64) int64 { return 300 + 10*tokens }), "wire-bound")
	expect(t, wholeReplies(func(call, tokens int64) int64 { return 300 + (10+call/12*20)*tokens }), "slowing")
	expect(t, wholeReplies(func(call, tokens int64) int64 {
		return 300 + 10*tokens + map[int64]int64{7: 20_000}[call]
	}), "outlier")
}
