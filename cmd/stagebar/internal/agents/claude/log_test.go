package claude_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

const text = `{"type":"text","text":"` + agenttest.Secret + ` and enough words to be more than three tokens"}`

func prompt(at int, id string) string {
	return fmt.Sprintf(`%d "type":"user","sessionId":"s","uuid":%q,"cwd":"/%s/shop","message":{"content":%[3]q}`,
		at, id, agenttest.Secret)
}

func says(at int, messageID string, output int, block string) string {
	return fmt.Sprintf(`%d "type":"assistant","sessionId":"s","message":{"id":%q,"model":"m","content":[%s],"usage":`+
		`{"input_tokens":1,"cache_read_input_tokens":100,"cache_creation_input_tokens":10,"output_tokens":%d}}`,
		at, messageID, block, output)
}

func uses(id, tool string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{"command":%q}}`,
		id, tool, "cd "+agenttest.Secret+" && npm run lint -- "+agenttest.Secret)
}

func result(at int, id, more string) string {
	return fmt.Sprintf(`%d "type":"user","sessionId":"s",%s"message":{"content":[{"type":"tool_result",`+
		`"tool_use_id":%q,"content":%q}]}`, at, more, id, agenttest.Secret)
}

var claudeSession = agenttest.Log(
	prompt(0, "p1"),
	says(500, "m1", 1, text), says(700, "m1", 2, uses("t1", "Read")), result(750, "t1", ""),
	says(900, "m1", 60, uses("t2", "Agent")),
	result(3000, "t2", ""),
	says(3500, "m2", 2, text),
	prompt(60_000, "p2"), `60001 "type":"user","sessionId":"s","isMeta":true,"message":{"content":"`+agenttest.Secret+`"}`,
	says(61_000, "m3", 40, uses("t3", "rm -rf "+agenttest.Secret)),
)

func TestClaudeCodesTurns(t *testing.T) {
	r := agenttest.Read(t, claudeSession)
	testkit.Equal(t, r.Described(), []string{
		"m 0-900 111/60", "Read 700-750", "Agent 900-3000",
		"m 3000-3500 111/", // Its output is only ever a placeholder.
		"m 60001-61000 111/40", "tool 61000-61000 unfinished",
	})
	testkit.Equal(t, []any{len(r.Turns), r.Rows.Active()}, []any{2, 4500 * time.Millisecond})
	testkit.Has(t, r.Notes, "does not count the output of 1 model call")
}

func TestAResumedSessionCountsItsPastOnce(t *testing.T) {
	resumed := strings.ReplaceAll(claudeSession, `"sessionId":"s"`, `"sessionId":"next"`)
	testkit.Equal(t, agenttest.Read(t, claudeSession, resumed).Described(), agenttest.Read(t, claudeSession).Described())
}

func claudeSubAgent(id string, start int) string {
	lines := agenttest.Log(prompt(start, id), says(start+1500, id, 30, text))
	return strings.ReplaceAll(lines, `"sessionId"`, `"isSidechain":true,"agentId":"`+id+`","sessionId"`)
}

func TestASubAgentStandsUnderItsTool(t *testing.T) {
	sub := claudeSubAgent("a1", 1100)
	for _, logs := range [][]string{{claudeSession, sub}, {sub, claudeSession}, {claudeSession + sub}} {
		r := agenttest.Read(t, logs...)
		testkit.Equal(t, []any{r.Described()[3], len(r.Turns)}, []any{"m 1100-2600 in Agent 900 111/30", 2})
	}
	testkit.Equal(t, len(agenttest.Read(t, sub).Turns), 1)

	// The result's word beats the nearer times.
	two := agenttest.Log(prompt(0, "p1"), says(900, "m1", 90, uses("t1", "Agent")),
		says(1000, "m1", 90, uses("t2", "Agent")),
		result(910, "t1", `"toolUseResult":{"agentId":"a1"},`), result(2700, "t2", ""), says(3000, "m2", 90, text))
	testkit.Has(t, strings.Join(agenttest.Read(t, two, sub).Described(), ", "), "m 1100-2600 in Agent 900 ")
}

func TestASubAgentThatIsAlsoInLinesOfProgressCountsOnce(t *testing.T) {
	progress := func(line string) string {
		at, _, _ := strings.Cut(line, " ")
		return at + ` "type":"progress","parentToolUseID":"t","data":{"type":"agent_progress","agentId":"a1","message":` +
			strings.TrimSpace(agenttest.Log(line)) + "}"
	}
	steps := []string{prompt(1100, "a1"), says(2000, "s1", 90, uses("r", "Read")), result(2050, "r", "")}
	answer := strings.Replace(says(2900, "s2", 90, text), `"input_tokens":1,`, `"input_tokens":2,`, 1)
	_, usage, _ := strings.Cut(answer, `"usage":`)
	parent := agenttest.Log(prompt(0, "p"), says(1000, "m1", 90, uses("t", "Agent")),
		progress(steps[0]), progress(steps[1]), progress(steps[2]),
		result(3000, "t", `"toolUseResult":{"agentId":"a1","usage":`+usage+","), says(3500, "m2", 90, text))
	own := strings.ReplaceAll(agenttest.Log(append(steps, answer)...), `"sessionId"`, `"agentId":"a1","sessionId"`)
	for _, logs := range [][]string{{parent}, {parent, own}, {own, parent}} {
		testkit.Equal(t, agenttest.Read(t, logs...).Usage().InputTokens.N(), 445)
	}
}

func TestEachCallGetsItsPartOfTheAgentsOwnDollars(t *testing.T) {
	// At $4 for a million tokens, with a twentieth of that for a read, the two calls cost 1,874 and 3,874 millionths.
	total := `2000 "type":"cost-state","modelUsage":{"m":{"inputTokens":2,"cacheReadInputTokens":200,` +
		`"cacheCreationInputTokens":20,"outputTokens":280,"costUSD":0.005748}}`
	r := agenttest.Read(t, agenttest.Log(prompt(0, "p"), says(700, "m1", 90, uses("t", "Read")), result(750, "t", ""),
		says(2000, "m2", 190, text), total))
	testkit.Equal(t, []int64{r.Calls[0].Cost.N(), r.Calls[2].Cost.N()}, []int64{1_874_000, 3_874_000})
}

func TestATurnThatTheLogRepeatsTakesNoNumber(t *testing.T) {
	r := agenttest.Read(t, agenttest.Log(prompt(0, "p1"), says(700, "m1", 90, text),
		prompt(0, "again"), says(700, "m1", 90, text), prompt(9000, "p2"), says(9700, "m2", 90, text)))
	testkit.Equal(t, []int{len(r.Turns), r.Turns[1].Number}, []int{2, 2})
}

func TestAPersonsTimeIsAWait(t *testing.T) {
	decided := func(decision, source string) string {
		return fmt.Sprintf(`"permissionDecision":{"decision":%q,"source":%q},`, decision, source)
	}
	began := `9000 "type":"call-started","toolUseId":"t"`
	for _, c := range []struct {
		tool, before, more string
		wait, work         time.Duration
	}{
		{"Bash", began, decided("accept", "user_temporary"), 8 * time.Second, time.Second},
		{"Bash", began, decided("accept", "hook"), 0, time.Second},
		{"WebFetch", "", decided("accept", "user_permanent") + `"toolUseResult":{"durationMs":2000},`,
			7 * time.Second, 2 * time.Second},
		{"Bash", "", decided("reject", "user_reject"), 9 * time.Second, 0},
		{"AskUserQuestion", "", "", 9 * time.Second, 0},
	} {
		r := agenttest.Read(t, agenttest.Log(prompt(0, "p"), says(1000, "m1", 90, uses("t", c.tool)),
			cmp.Or(c.before, `1000 "type":"progress"`), result(10_000, "t", c.more)))
		testkit.Equal(t, []any{r.Rows.Stage(work.Wait), r.Rows.Stage(work.Tool), r.Notes}, []any{c.wait, c.work, ""})
	}
}

func TestAFetchDoesNotTakeAnHour(t *testing.T) {
	r := agenttest.Read(t, agenttest.Log(prompt(0, "p"), says(1000, "m1", 90, uses("t", "WebFetch")),
		result(3_601_000, "t", "")))
	testkit.Equal(t, r.Rows.Stage(work.Wait).Round(time.Second), time.Hour)
}

func TestAGapThatNoHookCanFillIsIdle(t *testing.T) {
	const day = 86_400_000
	asks := []string{prompt(0, "p"), says(1000, "m1", 90, uses("t", "Bash"))}
	resumed := fmt.Sprint(day, ` "type":"user","sessionId":"s","isMeta":true,"message":{"content":"go on"}`)
	for name, log := range map[string]string{
		"resumed after a kill": agenttest.Log(append(asks, resumed, says(day+2000, "m2", 90, text))...),
		"a lost result": agenttest.Log(asks...) + "{\"type\":\"us\n" +
			agenttest.Log(says(day, "m2", 90, text), says(day+2000, "m2", 90, text)),
	} {
		testkit.Equal(t, []any{name, agenttest.Read(t, log).Rows.Active()}, []any{name, 3 * time.Second})
	}
}

func TestACommandKeepsTheTimeThatIsSurelyItsOwn(t *testing.T) {
	clock := `302000 "type":"system","subtype":"turn_duration","durationMs":%d`
	timedOut := strings.Replace(result(301_000, "t", ""), `"content":"CANARY"`,
		`"is_error":true,"content":"Exit code 143\nCommand timed out after 2m 0.5s"`, 1)
	for name, c := range map[string]struct {
		lines []string
		want  time.Duration
	}{
		"past the usual timeout, by the clock": {
			[]string{result(301_000, "t", ""), fmt.Sprintf(clock, 302_000)}, 5 * time.Minute,
		},
		"by its start": {[]string{`1000 "type":"call-started","toolUseId":"t"`, result(301_000, "t", "")}, 5 * time.Minute},
		"but not if the clock stopped": {
			[]string{result(301_000, "t", ""), fmt.Sprintf(clock, 12_000)}, 10 * time.Second,
		},
		"until it timed out": {[]string{timedOut}, 120_500 * time.Millisecond},
	} {
		lines := append([]string{prompt(0, "p"), says(1000, "m1", 90, uses("t", "Bash"))}, c.lines...)
		r := agenttest.Read(t, agenttest.Log(append(lines, says(302_000, "m2", 90, text))...))
		testkit.Equal(t, []any{name, r.Rows.Stage(work.Tool).Round(100 * time.Millisecond)}, []any{name, c.want})
	}
}

func TestWhatItIsDoingWhereNoCallShowsIt(t *testing.T) {
	typed := func(at int, text string) string {
		return fmt.Sprintf(`%d "type":"user","sessionId":"s","message":{"content":%q}`, at, text)
	}
	hook := `1100 "type":"progress","data":{"type":"hook_progress","hookEvent":"Stop","command":"./lint.sh -q"}`
	for _, c := range [][]string{
		{agentlog.AskingModel, typed(5000, "<command-name>/review</command-name>")},
		{agentlog.WaitingForYou, typed(5000, "<command-name>/model</command-name>"), typed(5000, "<local-command-stdout>")},
		{agentlog.Exited, typed(5000, "<command-name>/exit</command-name>"), typed(5000, "<local-command-stdout>")},
		{agentlog.AskingModel, typed(5000, "<command-name>/exit</command-name>"), prompt(9000, "resumed")},
		{"lint.sh", hook},
		{agentlog.WaitingForYou, hook, `1100 "type":"system","subtype":"stop_hook_summary"`},
		{agentlog.RateLimited, prompt(5000, "p2"),
			`5100 "type":"assistant","isApiErrorMessage":true,"error":"rate_limit","message":{"model":"<synthetic>"}`},
	} {
		log := []byte(agenttest.Log(append([]string{prompt(0, "p"), says(1000, "m1", 90, text)}, c[1:]...)...))
		now, _ := agentlog.ParseEnd(t.Context(), agentlog.Recognize(log, agents.Logs()), "", log).Now(agenttest.At(9000))
		testkit.Equal(t, append([]string{now.Doing}, c[1:]...), c)
	}
}

func TestRetriesAndAnInterruption(t *testing.T) {
	r := agenttest.Read(t, agenttest.Log(
		prompt(0, "p1"),
		`20 "type":"api-request","id":"r1","params":{"model":"m"}`,
		`200 "type":"system","subtype":"api_error","error":{"status":529,"message":"`+agenttest.Secret+`"},"retryInMs":500`,
		`750 "type":"api-request","id":"r2"`,
		says(1400, "m1", 90, uses("t", "Bash"))+`,"requestRef":"r2"`, result(2000, "t", ""),
		`9000 "type":"user","sessionId":"s","message":{"content":[{"type":"text","text":"[Request interrupted by user]"}]}`,
	))
	testkit.Equal(t, r.Described(), []string{"m 20-200 529", "m 750-1400 111/90", "Bash 1400-2000",
		"m 2000-9000 canceled"})
	testkit.Equal(t, r.Rows.Phase(work.Backoff), 550*time.Millisecond)
}

func TestUnknownLinesAreCountedButAHalfWrittenOneIsNot(t *testing.T) {
	text := agenttest.Log(prompt(0, "p1"), `1 "type":"new-thing"`, `2 "type":"queue-operation"`) + "not JSON\n\n" +
		`{"type":"user","deep":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}\n" +
		agenttest.Log(prompt(0, "p2"), says(700, "m1", 90, text)) + `{"type":"assis`
	r := agenttest.Read(t, text)
	testkit.Equal(t, r.Described(), []string{"m 0-700 111/90"})
	testkit.Equal(t, r.Notes, "The log has 3 unknown lines, left unread.")
}

func TestALongStringIsCutWhereverItsEscapesFall(t *testing.T) {
	for padding := 190; padding < 210; padding++ {
		long := strings.Repeat("a", padding) + strings.Repeat(`\u00e9\"\\`, 50)
		r := agenttest.Read(t, strings.ReplaceAll(agenttest.Log(prompt(0, "p1"), says(700, "m1", 90, text)),
			agenttest.Secret, long))
		testkit.Equal(t, append(r.Described(), r.Notes), []string{"m 0-700 111/90", ""})
	}
}

func TestALogWithNoModelCallIsRefused(t *testing.T) {
	_, err := agenttest.TryRead(t, agenttest.Log(prompt(0, "p1")))
	testkit.Has(t, fmt.Sprint(err), "no model call in the 1 log")
}

func FuzzLog(f *testing.F) {
	f.Add(claudeSession)
	f.Add(claudeSession + claudeSubAgent("a1", 1100))
	agenttest.Fuzz(f)
}
