package codex_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func codexLine(at int, kind, payload string) string {
	return fmt.Sprintf(`%d "type":%q,"payload":{%s}`, at, kind, payload)
}

func event(at int, kind string) string { return codexLine(at, "event_msg", `"type":"`+kind+`"`) }

func item(at int, kind, more string) string {
	return codexLine(at, "response_item", fmt.Sprintf(`"type":%q,%s,"content":%q`, kind, more, agenttest.Secret))
}

func tokenCount(at, total, last int) string {
	return codexLine(at, "event_msg", fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
		`"last_token_usage":{"input_tokens":%d,"output_tokens":7}}`, total, last))
}

// codexSession has the lines of a recent version, or only those that old ones write too.
func codexSession(recent bool) string {
	record := func(at, input int) string {
		return codexLine(at, "token_usage_record", fmt.Sprintf(`"usage":{"input_tokens":%d,"output_tokens":7}`, input))
	}
	lines := []string{
		codexLine(0, "session_meta", `"id":"main","cwd":"/`+agenttest.Secret+`/shop"`),
		event(0, "task_started"), item(10, "message", `"role":"user"`), event(10, "user_message"),
		codexLine(10, "turn_context", `"model":"m","approval_policy":"never"`),
		item(400, "reasoning", `"id":"r"`), item(700, "function_call", `"call_id":"c1","name":"wait_agent"`),
		record(705, 100),
		item(3000, "function_call_output", `"call_id":"c1"`), tokenCount(3000, 100, 100), tokenCount(3100, 100, 100),
		item(3500, "web_search_call", `"status":"completed"`), item(4000, "message", `"role":"assistant"`), record(4000, 200),
		tokenCount(4000, 300, 200), event(4000, "task_complete"),
	}
	return agenttest.Log(slices.DeleteFunc(lines, func(line string) bool {
		return !recent && (strings.Contains(line, "token_usage_record") || strings.Contains(line, "task_"))
	})...)
}

func TestCodexCountsEachReplyOnce(t *testing.T) {
	for _, recent := range []bool{true, false} {
		r := agenttest.Read(t, codexSession(recent))
		testkit.Equal(t, r.Described(), []string{"m 10-700 100/7", "wait_agent 700-3000", "m 3000-4000 200/7"})
		testkit.Equal(t, []any{len(r.Turns), r.Notes}, []any{1, ""})
	}
}

func TestCodexWithNoEventForAPrompt(t *testing.T) {
	user, assistant := `"role":"user"`, `"role":"assistant"`
	r := agenttest.Read(t, agenttest.Log(item(0, "message", user), item(500, "message", assistant),
		item(9000, "message", user), item(9700, "message", assistant)))
	testkit.Equal(t, []any{r.Described(), len(r.Turns)}, []any{[]string{"chat 0-500", "chat 9000-9700"}, 2})
}

func TestCodexWithOnlyRunningTotals(t *testing.T) {
	r := agenttest.Read(t, strings.ReplaceAll(codexSession(false), "last_token_usage", "other"))
	testkit.Equal(t, r.Described(), []string{"m 10-700 100/", "wait_agent 700-3000", "m 3000-4000 200/"})
}

func TestASubAgentsCopyOfItsParentIsLeftOut(t *testing.T) {
	const answer = `"role":"assistant"`
	for _, copied := range [][2]int{{800, 801}, {0, 700}} { // stamped anew, or with its old times
		sub := agenttest.Log(
			codexLine(800, "session_meta", `"id":"sub","parent_thread_id":"main"`),
			codexLine(800, "session_meta", `"id":"main"`),
			event(copied[0], "task_started"), item(copied[1], "message", answer), tokenCount(copied[1], 100, 100),
			event(900, "task_started"), codexLine(900, "turn_context", `"model":"small"`),
			item(2900, "message", answer), tokenCount(2900, 150, 50), event(2900, "task_complete"))
		r := agenttest.Read(t, sub, codexSession(true))
		testkit.Equal(t, r.Described(),
			[]string{"m 10-700 100/7", "wait_agent 700-3000", "small 900-2900 in wait_agent 700 50/7", "m 3000-4000 200/7"})
		testkit.Equal(t, len(r.Turns), 1)
	}
}

func TestOnlyACommandsOwnTimeIsTakenFromItsDialog(t *testing.T) {
	output := func(text string) string {
		return item(101_000, "function_call_output", fmt.Sprintf(`"call_id":"c","output":%q`, text))
	}
	ran := func(at, seconds int) string {
		return codexLine(at, "event_msg", fmt.Sprintf(`"item":{"type":"CommandExecution","duration":{"secs":%d}}`, seconds))
	}
	for name, c := range map[string]struct {
		lines []string
		wait  time.Duration
	}{
		"Esc":                  {[]string{output("Wall time: 100.0 seconds\naborted by user")}, 100},
		"a time in its output": {[]string{output("Wall time: 1 seconds\nOutput:\nWall time: 70 seconds")}, 99},
		"an earlier command":   {[]string{ran(50_000, 200), output("Wall time: 1 seconds")}, 99},
		"a script that sleeps": {[]string{ran(2000, 1), output("Script completed")}, 0},
	} {
		r := agenttest.Read(t, agenttest.Log(append([]string{
			event(0, "task_started"), codexLine(0, "turn_context", `"model":"m","approval_policy":"untrusted"`),
			item(1000, "function_call", `"call_id":"c","name":"exec"`),
		}, c.lines...)...))
		testkit.Equal(t, []any{name, r.Rows.Stage(work.Wait)}, []any{name, c.wait * time.Second})
	}
}

func TestATurnThatEndsOnAnErrorHasAFailedCall(t *testing.T) {
	for info, want := range map[string]string{
		`"usage_limit_exceeded"`: "429", `{"response_too_many_failed_attempts":{"http_status_code":503}}`: "503",
	} {
		r := agenttest.Read(t, agenttest.Log(event(0, "task_started"), codexLine(0, "turn_context", `"model":"m"`),
			codexLine(9000, "event_msg", `"type":"task_complete","error":{"message":"CANARY","codex_error_info":`+info+"}")))
		testkit.Equal(t, r.Described(), []string{"m 0-9000 " + want})
	}
}

func FuzzLog(f *testing.F) {
	f.Add(codexSession(true))
	f.Add(codexSession(false))
	agenttest.Fuzz(f)
}
