package findings_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
)

// prompted draws a turn of a known coding agent, as its log gives it.
func prompted(s *testkit.Sketch, start, end int64) testkit.Drawn {
	turn := s.Trace().Child(names.SpanTurn, start, end).With(span.Prompted)
	turn.Detail.Agent = "some-agent"
	return turn
}

func stamped(turn testkit.Drawn, start, end int64) testkit.Drawn {
	call := turn.Model("m", start, end).Tokens(20_000, 100)
	call.Detail.Agent, call.Detail.Conversation = "some-agent", "one"
	return call
}

// asking draws a turn in which each command waits that long for an approval.
func asking(wait int64, commands ...string) *testkit.Sketch {
	s, at := &testkit.Sketch{}, int64(0)
	turn := prompted(s, 0, int64(len(commands))*(wait+2000))
	for _, command := range commands {
		stamped(turn, at, at+1900)
		tool := turn.Tool("Bash", at+1900, at+2000+wait)
		tool.Detail.Command = command
		tool.Child(work.OwnerApproval, at+1900, at+1900+wait).In(work.Wait)
		at += 2000 + wait
	}
	return s
}

func TestOnlyABuildOrACheckIsEverAllowed(t *testing.T) {
	expect(t, asking(9000, "npm run lint", "npm run lint", "git push"), "approvals wire-bound",
		"held up for 27.00 s by 3 waits", "npm run lint (18.00 s, 2 times)", "allow npm run lint")
	for _, risky := range []string{"git push", "rm", "npm run deploy", "npm run lint:fix", "go test && git push", "make"} {
		testkit.Lacks(t, expect(t, asking(9000, risky), "approvals wire-bound", "let it ask"), "allow "+risky)
	}
}

func TestADialogLeftOpenOvernightDoesNotOutrankADaysWork(t *testing.T) {
	s := asking(12*3600_000, "git push")
	stamped(prompted(s, 13*3600_000, 13*3600_000+900_000), 13*3600_000, 13*3600_000+900_000)
	expect(t, s, "wire-bound approvals")
	expect(t, asking(3_600_000, "git push", "git push"), "approvals wire-bound", "One wait alone took 1h00m.")
	expect(t, asking(9000, "pytest"), "approvals wire-bound", "uv run or the like")
}

func TestATurnThatGaveUpIsNotASlowModel(t *testing.T) {
	s := &testkit.Sketch{}
	turn := prompted(s, 0, 200_000)
	stamped(turn, 0, 5000)
	stamped(turn, 5000, 200_000).With(span.Failed | span.Logged).Detail.Error = "429"
	expect(t, s, "retries", "1 failed attempt took 3m15s", "429 is a rate limit")
}

func TestADoubtfulCallIsNotBlamed(t *testing.T) {
	s := &testkit.Sketch{}
	turn := prompted(s, 0, 62_000)
	stamped(turn, 0, 1000)
	tool := turn.Tool("Bash", 1000, 61_000)
	tool.Detail.Command = "npm test"
	stamped(turn, 61_000, 62_000)
	expect(t, s, "slow-process", "npm test owns 60.00 s")
	tool.With(span.MayHaveWaited)
	expect(t, s, "")
}

func TestStampsAloneShowNoOutlierAndNoOverlapToKeep(t *testing.T) {
	s := &testkit.Sketch{}
	turn := prompted(s, 0, 70_000)
	for at := int64(0); at < 10_000; at += 1000 {
		stamped(turn, at, at+1000)
		stamped(turn, at, at+1000)
	}
	stamped(turn, 10_000, 70_000)
	expect(t, s, "wire-bound", "in 21 calls of typically 1.00 s", "It wrote 2,100 tokens", "context reached 20,000 tokens")
}

func TestEachCauseOfAMissIsCounted(t *testing.T) {
	s := &testkit.Sketch{}
	turn := prompted(s, 0, 2_000_000)
	var calls []testkit.Drawn
	for _, at := range []int64{0, 1000, 2000, 3000, 1_000_000} {
		call := stamped(turn, at, at+1000)
		call.Detail.CachedTokens, call.Detail.CacheLife, call.Detail.Effort = maybe.Of(0), maybe.Of(5*time.Minute), "high"
		calls = append(calls, call)
	}
	calls[0].Detail.Effort, calls[1].Detail.Effort, calls[1].Detail.CachedTokens = "low", "low", maybe.Of(20_000)
	calls[3].Detail.MissReason = work.BreakTools
	_, text := said(s)
	testkit.Has(t, text, "missed in 3 of 5 calls, first in model call 3",
		"in 1, the reasoning effort changed; in 1, the tools changed; in 1, it had expired")
}

func TestOneSlowCallAmongMissesIsAnOutlier(t *testing.T) {
	s, _ := conversation(span.Prompt{Break: work.BreakSystem}, 101, 101, 101, 101, 3000, 101, 101, 101, 101)
	expect(t, s, "outlier cache-miss")
}

func TestAModelThatSlowsUnderASteadyRateHasNoQueue(t *testing.T) {
	for seed := range uint64(20) {
		var s testkit.Sketch
		r := rand.New(rand.NewPCG(seed, 1))
		for i := range int64(300) {
			wait := 300 + []int64{i * 8, i / 150 * 2000, i * i / 30}[seed%3]
			stream(s.Trace().Child("turn", i*100, i*100), i*100, wait+r.Int64N(wait/[]int64{2, 10}[seed%2]), 50)
		}
		expect(t, &s, "slowing", "slowed down over time")
	}
}

func TestASessionThatIsResumedWithAColdCache(t *testing.T) {
	s := &testkit.Sketch{}
	call := s.Command(3000).Proxied("m", 0, 3000, 0).Tokens(50_000, 10)
	call.Detail.Agent, call.Detail.CachedTokens = "some-agent", maybe.Of(0)
	call.Detail.Prompt = &span.Prompt{Bytes: maybe.Of(200),
		Parts: []span.PromptPart{{Part: work.PartAssistant, Bytes: 90}}}
	_, text := said(s)
	testkit.Has(t, text, "the session was resumed")
}

func TestThinkingIsNotSavedByAskingAtOnce(t *testing.T) {
	for thought, isFound := range map[time.Duration]bool{0: true, 3990 * time.Millisecond: false} {
		s := &testkit.Sketch{}
		turn := prompted(s, 0, 16_400)
		for i := range int64(4) {
			call := stamped(turn, i*4100, i*4100+4000)
			call.Detail.ResultsNotNeeded, call.Detail.Thinking = maybe.Of(i), maybe.Of(thought)
			if call.Detail.ToolsAsked = maybe.Of(min(3-i, 1)); i < 3 {
				turn.Tool("Read", i*4100+4000, (i+1)*4100).In(work.Pack)
			}
		}
		found := findings.Of(timeline.Analyze(s.Spans), findings.Setting{})
		testkit.Equal(t, slices.ContainsFunc(found, func(f findings.Finding) bool { return f.ID == "round-trips" }), isFound)
	}
}

func TestNoQuickerModelIsAdvisedOnALogThatCannotTellItsTime(t *testing.T) {
	setting := findings.Setting{Agents: findings.Agents{"some-agent": {LogPadsCalls: true}}}
	of := func(flags span.Flags) findings.Finding {
		s := &testkit.Sketch{}
		stamped(prompted(s, 0, 20_000), 0, 20_000).With(flags)
		return findings.Of(timeline.Analyze(s.Spans), setting)[0]
	}
	logged, measured := of(span.Logged), of(span.Measured)
	testkit.Has(t, logged.Text, "The model owns at most 20.00 s")
	testkit.Has(t, logged.Next, "stagebar run -- some-agent")
	testkit.Equal(t, strings.Contains(logged.Next, "quicker model"), false)
	testkit.Has(t, measured.Text, "The model owns 20.00 s")
	testkit.Has(t, measured.Next, "quicker model")
}
