package findings_test

import (
	"fmt"
	"math"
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

// These tests draw small runs by hand, and read what is said of them.

// said returns the ids of a run's findings, and all of their words.
func said(s *testkit.Sketch) (ids, text string) {
	found := findings.Of(timeline.Analyze(s.Spans), findings.Setting{})
	for _, f := range found {
		text += fmt.Sprintf("%s next: %s not yet: %s\n", f.Text, f.Next, f.NotYet)
	}
	return strings.Join(idsOf(found), " "), text
}

func expect(t *testing.T, s *testkit.Sketch, wantIDs string, phrases ...string) (text string) {
	t.Helper()
	ids, text := said(s)
	testkit.Equal(t, ids, wantIDs)
	testkit.Has(t, text, phrases...)
	return text
}

// stream draws a streamed call of 1,000 tokens in and 50 out. Its times are in milliseconds.
func stream(turn testkit.Drawn, start, wait, length int64) testkit.Drawn {
	call := turn.Model("m", start, start+wait+length).Tokens(1000, 50).With(span.Streamed | span.Measured)
	call.Detail.Phases[work.FirstToken] = maybe.Of(time.Duration(wait) * ms)
	return call
}

// inARow draws a turn of streamed calls, one for each wait, with a quick tool after each.
func inARow(waits ...int64) (s *testkit.Sketch, calls []testkit.Drawn) {
	s = &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 0)
	var at int64
	for _, wait := range waits {
		calls = append(calls, stream(turn, at, wait, 50))
		turn.End = turn.Tool("read", at+wait+50, at+wait+51).End
		at += wait + 51
	}
	return s, calls
}

func TestTheFirstByteAndTheFirstTokenAreOneWait(t *testing.T) {
	var s testkit.Sketch
	stream(s.Trace(), 0, 300, 700).Detail.Phases[work.FirstByte] = maybe.Of(300 * ms)
	testkit.Lacks(t, expect(t, &s, "wire-bound", "the first token, with 600 ms"), "decoding")
}

func TestAStallIsNotDecoding(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 2300)
	stream(turn, 0, 50, 50).Detail.LongestGap = maybe.Of(10 * ms)
	stream(turn, 100, 50, 2150).Detail.LongestGap = maybe.Of(2000 * ms)
	expect(t, &s, "stall", "silent for 2.00 s", "call 2")
}

func TestAServerThatAlwaysSendsInBurstsDoesNotStall(t *testing.T) {
	var s testkit.Sketch
	for i := range int64(5) {
		stream(s.Trace(), i*4000, 100, 3900).Detail.LongestGap = maybe.Of(800 * ms)
	}
	expect(t, &s, "wire-bound")
}

func TestAnOutlierHasNoMoreToDoThanItsEquals(t *testing.T) {
	s, calls := inARow(50, 50, 50, 2500, 50, 50, 50, 50)
	expect(t, s, "outlier", "model call 4 (at 303 ms)", "took 2.50 s, against the usual 50.0 ms")
	calls[3].Tokens(50_000, 50)
	expect(t, s, "wire-bound")
	s, _ = inARow(2500, 50, 50, 50, 50)
	expect(t, s, "outlier", "load the model")
}

func TestSlowingTellsTheClockFromThePrompt(t *testing.T) {
	s, calls := inARow(63, 63, 63, 63, 63, 63, 498, 498, 498, 498, 498, 498)
	for i, call := range calls {
		call.Tokens(1000*(i+1), 50)
	}
	expect(t, s, "slowing", "over time", "from 63.0 ms to 498 ms", "model call 7")

	s, calls = inARow(100, 200, 300, 400, 500, 600, 700, 800, 900)
	for i, call := range calls {
		call.Tokens(1000*(i+1), 50)
	}
	expect(t, s, "slowing", "as the prompt grows", "200 ms at 2,000 tokens, and 800 ms at 8,000 tokens")
}

func TestSlowerDecoding(t *testing.T) {
	var s testkit.Sketch
	for i := range int64(12) {
		stream(s.Trace().Child("turn", i*3000, i*3000), i*3000, 100, 500+i/6*2000)
	}
	expect(t, &s, "slowing", "streaming 100 tokens went from 1.00 s to 5.00 s")
}

// conversation draws calls with prompts of 10,000 tokens, each of which continues the
// one before. Those that wait over 100 ms get nothing from the cache, and that break.
func conversation(promptBreak span.Prompt, waits ...int64) (*testkit.Sketch, []testkit.Drawn) {
	s, calls := inARow(waits...)
	for i, call := range calls {
		prompt := span.Prompt{Reused: maybe.Of(40_000)}
		call.Tokens(10_000, 50).Detail.CachedTokens = maybe.Of(10_000)
		if waits[i] > 100 {
			prompt, call.Detail.CachedTokens = promptBreak, maybe.Of(0)
		}
		prompt.Bytes = maybe.Of(40_000)
		if i > 0 {
			prompt.Continues = calls[i-1].ID
		}
		call.Detail.Prompt = &prompt
	}
	return s, calls
}

func TestCacheMissNamesItsCause(t *testing.T) {
	for phrase, prompt := range map[string]span.Prompt{
		"the system prompt changed, about 1.3 kB into it": {Break: work.BreakSystem, BreakAt: maybe.Of(1280)},
		"the tools changed (search was moved)": {
			Break: work.BreakTools, BreakTool: "search", BreakChange: "moved",
		},
		"message 3 of the history changed": {Break: "message 3"},
		"the model changed":                {Break: work.BreakModel},
		"it had expired":                   {Break: work.BreakExpired},
		"the server itself missed":         {Break: work.BreakServer},
		"no cache marker":                  {Unmarked: true},
	} {
		s, _ := conversation(prompt, 900, 100, 900, 100, 900)
		expect(t, s, "cache-miss", phrase, "2 of 5 calls", "20,000 tokens were paid for again, which lost about 1.60 s")
	}
}

func TestCacheMissClaimsOnlyWhatTheRunShows(t *testing.T) {
	s, calls := conversation(span.Prompt{Break: work.BreakSystem}, 900, 900, 900)
	testkit.Lacks(t, expect(t, s, "cache-miss", "20,000 tokens were paid for again."), "lost")
	for _, call := range calls {
		call.Detail.CachedTokens = maybe.Int{}
	}
	testkit.Lacks(t, expect(t, s, "cache-miss", "gives no cache figures", "80.0 kB"), "missed", "paid")
	for _, call := range calls {
		call.Detail.Prompt.Break, call.Detail.Prompt.Reused = "", maybe.Of(40_000)
		call.Detail.Prompt.Unmarked = true
	}
	expect(t, s, "wire-bound")
}

func TestARunWithoutHitsShowsItsLossByHowTheWaitGrows(t *testing.T) {
	// Each call waits 200 ms, and 100 ms more for each thousand tokens.
	s, calls := conversation(span.Prompt{Break: work.BreakSystem}, 1200, 1300, 1400, 1500)
	for i, call := range calls {
		call.Tokens(10_000+1000*i, 50)
	}
	expect(t, s, "cache-miss", "33,000 tokens were paid for again, which lost about 3.30 s")
}

func TestATraceShowsWhereTheHitRateFell(t *testing.T) {
	s, calls := conversation(span.Prompt{}, 900, 100, 100, 900, 100)
	for _, call := range calls {
		call.Detail.Prompt = nil
	}
	expect(t, s, "cache-miss", "first in model call 4", "does not show why", "lost about 800 ms")
}

func TestUnrelatedPromptsAreNoMisses(t *testing.T) {
	var s testkit.Sketch
	for i := range int64(6) {
		stream(s.Trace().Child("turn", i*1000, i*1000), i*1000, 500, 50).
			Tokens(10_000+int(i), 50).Detail.CachedTokens = maybe.Of(0)
	}
	expect(t, &s, "wire-bound")
}

func TestHeavyPromptNamesTheToolsThatWereNeverUsed(t *testing.T) {
	s, calls := inARow(500, 500, 500)
	for _, call := range calls {
		call.Detail.Prompt = &span.Prompt{Bytes: maybe.Of(55_000), Parts: []span.PromptPart{
			{Part: work.PartTools, Name: "read", Bytes: 6000},
			{Part: work.PartTools, Name: "deploy", Bytes: 30_000},
			{Part: work.PartSystem, Bytes: 19_000},
		}}
	}
	expect(t, s, "heavy-prompt", "tool definitions: 36.0 kB of 55.0 kB", "never used: deploy (30.0 kB)")
	calls[0].With(span.Failed) // It offered the tools too.
	_, text := said(s)
	testkit.Has(t, text, "Offered in 3 model calls and never used")
	calls[0].Flags &^= span.Failed
	for _, call := range calls {
		call.Detail.CachedTokens = maybe.Of(900)
	}
	expect(t, s, "wire-bound", "from the cache already")
	for _, call := range calls {
		call.Detail.Prompt.Parts[1].Name = "mcp__cloud__deploy"
	}
	expect(t, s, "wire-bound heavy-prompt", "room more than time")
}

func TestFailedHandshakesAreNamed(t *testing.T) {
	var s testkit.Sketch
	command := s.Command(2200)
	for i := range int64(5) {
		handshake := command.Child(names.CallHandshake, i*400, i*400+400).In(work.Wire).With(span.Failed | span.Measured)
		handshake.Kind, handshake.Detail.Error = work.HTTPCall, names.ErrorCanceled
	}
	command.Proxied("m", 2000, 2200, 0)
	expect(t, &s, "retries", "5 failed WebSocket handshakes took 2.00 s")
}

func TestNoModelCallMeansNoWordOnTheModel(t *testing.T) {
	var s testkit.Sketch
	s.Trace().Child("crew", 0, 30_000).Tool("lookup", 0, 12_000)
	testkit.Lacks(t, expect(t, &s, "unclaimed slow-tool"), "model")
}

func TestATinyTreeNeedsNoIgnores(t *testing.T) {
	var s testkit.Sketch
	walk := s.Trace().Child("walk", 0, 3).In(work.Walk)
	walk.Detail.Files, walk.Detail.Bytes = maybe.Of(1), maybe.Of(6)
	expect(t, &s, "")
	walk.Detail.Files = maybe.Of(900)
	expect(t, &s, "local-bound", "add ignores")
}

// underRun draws a command whose two model calls take a second each, with a tool between them.
func underRun(startUp, tool int64) (s *testkit.Sketch, command testkit.Drawn) {
	s = &testkit.Sketch{}
	command = s.Command(startUp + tool + 2000)
	asker := command.Proxied("m", startUp, startUp+1000, 1)
	answerer := command.Proxied("m", startUp+1000+tool, startUp+tool+2000, 0)
	command.Inferred("Bash", asker, answerer)
	return s, command
}

func TestASlowProcessExplainsItsTool(t *testing.T) {
	s, command := underRun(10, 8000)
	expect(t, s, "slow-tool", "The tool Bash owns at most 8.00 s", "saves only 1.00 s")
	command.Child("git add", 1100, 5000).With(span.Process)
	command.Child("git add", 5000, 8900).With(span.Process | span.Sampled)
	command.Child("fat/", 10_010, 10_010).With(span.Folder).Detail.Files = maybe.Of(30_000)
	expect(t, s, "slow-process", "git add owns 7.80 s", "at least 2 runs", "fat/ holds 30,000 files")
}

func TestGitsSubcommandsAddUp(t *testing.T) {
	s, command := underRun(10, 1500)
	for i, name := range []string{"git add", "git diff", "git status"} {
		command.Child(name, 1010+int64(i)*500, 1500+int64(i)*500).With(span.Process)
	}
	expect(t, s, "slow-process", "git owns 1.47 s", "3 runs", "large folders")
}

func TestAtATerminalAToolThatMayHaveAskedIsNotBlamed(t *testing.T) {
	s, command := underRun(10, 8000)
	command.Child(names.SpanTerminal, 0, 10_010).With(span.Terminal)
	expect(t, s, "")
	command.Child("git push", 8500, 9000).With(span.Process)
	expect(t, s, "approvals wire-bound slow-process", "held up for 7.49 s", "of git push")
}

func TestASearchInsideTheAgentIsSlowBesideALargeFolder(t *testing.T) {
	s := &testkit.Sketch{}
	command := s.Command(10_000)
	command.Inferred("glob", command.Proxied("m", 0, 4000, 1), command.Proxied("m", 5500, 10_000, 0)).In(work.Walk)
	expect(t, s, "wire-bound")
	command.Child("fat/", 10_000, 10_000).With(span.Folder).Detail.Files = maybe.Of(30_000)
	expect(t, s, "wire-bound slow-tool", "The tool glob owns at most 1.50 s", "fat/ holds 30,000 files")
}

func TestNoInstructionCuresAProgramOfTheStartUp(t *testing.T) {
	s, command := underRun(4000, 10)
	command.Child("updater", 200, 3200).With(span.Process)
	testkit.Lacks(t, expect(t, s, "start-up", "the agent runs updater as it starts"), "instructions")
}

func TestStartUpNamesHooksAndSuspects(t *testing.T) {
	s, command := underRun(4000, 10)
	command.Child("mcp-server", 100, 6010).With(span.Helper)
	expect(t, s, "start-up", "takes 4.00 s", "Suspects", "mcp-server", "turn the suspects off")
	command.Child("setup.sh", 200, 3200).With(span.Process | span.Hook)
	expect(t, s, "hooks start-up", "Hooks own 3.00 s", "1 run of setup.sh", "takes 1.00 s")
}

func TestNobodyUnderRunIsToldToInstrument(t *testing.T) {
	var s testkit.Sketch
	command := s.Command(10_000)
	command.Proxied("m", 0, 1000, 1)
	command.Child("schedule", 1000, 9000).Tool("edit", 8990, 9000)
	command.Proxied("m", 9000, 10_000, 0)
	testkit.Lacks(t, expect(t, &s, "unclaimed", "schedule (7.99 s)"), "instrument", "approval")
	command.Child(names.SpanTerminal, 0, 10_000).With(span.Terminal)
	expect(t, &s, "unclaimed", "may be a wait for your approval")
}

func TestStakesDoNotOverflow(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 0)
	turn.End = turn.Start + int64(50*365*24*time.Hour)
	for i := range int64(40) {
		call := stream(turn, i, 1, 1).Tokens(math.MaxInt64/2, math.MaxInt64/2)
		call.End, call.Detail.Phases[work.Queue] = turn.End, maybe.Of(i%2*1e18)
		call.Detail.LongestGap, call.Detail.ReasoningTokens = maybe.Of(int64(math.MaxInt64)), call.Detail.OutputTokens
	}
	found := findings.Of(timeline.Analyze(s.Spans), findings.Setting{})
	if len(found) < 2 {
		t.Errorf("found only %v", idsOf(found))
	}
	for _, f := range found {
		if f.Stake <= 0 || strings.Contains(f.Text, " -") {
			t.Errorf("%+v", f)
		}
	}
}

func TestASleepInsideAFailedAttemptCountsOnce(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 3000)
	call := turn.Model("m", 0, 3000)
	call.Detail.Attempts = &[]int64{call.Start, call.Start + int64(2*time.Second)}
	expect(t, &s, "retries", "1 failed attempt and 2.00 s of backoff took 2.00 s", "do not say")
}

func TestACallIsNumberedWithinItsTurn(t *testing.T) {
	var s testkit.Sketch
	var slow testkit.Drawn
	for at := int64(0); at < 20_000; at += 10_000 {
		turn := s.Trace().Child("turn", at, at+300)
		for i := range int64(5) {
			slow = stream(turn, at+60*i, 50, 10)
		}
	}
	slow.End, slow.Detail.Phases[work.FirstToken] = slow.End+int64(3*time.Second), maybe.Of(3050*ms)
	run := timeline.Analyze(s.Spans)
	f := findings.Of(run, findings.Setting{})[0]
	testkit.Has(t, f.Text, "model call 5 of turn 2 (at 10.24 s)")
	testkit.Equal(t, run.Calls[f.Evidence.Calls[0]].ID, slow.ID)
}

func TestStartUpNamesTheAgentsOwnSpan(t *testing.T) {
	s, command := underRun(4000, 10)
	command.Child("Processor.create", 500, 3600).Child("Snapshot.track", 501, 3600).Child("AppProcess.run", 600, 900)
	command.Child("fat/", 6010, 6010).With(span.Folder).Detail.Files = maybe.Of(30_000)
	expect(t, s, "start-up", "3.10 s of it is in the agent's own Snapshot.track", "fat/ holds 30,000 files")
}
