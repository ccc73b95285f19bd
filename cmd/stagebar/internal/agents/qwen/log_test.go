package qwen_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func line(at int, kind, more string) string {
	return agenttest.Stamped(fmt.Sprintf(`{"uuid":"u%d","parentUuid":null,"sessionId":"s1","timestamp":"@%[1]d",`+
		`"type":%q,"cwd":"/CANARY/shop","version":"0.24.4",%s}`+"\n", at, kind, more))
}

func prompt(at int) string {
	return line(at, "user", `"message":{"role":"user","parts":[{"text":"CANARY"}]}`)
}

func event(at int, name, promptID string, length int, more string) string {
	return line(at, "system", fmt.Sprintf(`"subtype":"ui_telemetry","systemPayload":{"uiEvent":`+
		`{"event.name":"qwen-code.%s","prompt_id":%q,"duration_ms":%d,%s}}`, name, promptID, length, more))
}

func response(at int, promptID string, total int) string {
	return event(at, "api_response", promptID, 800, fmt.Sprintf(`"model":"m","ttft_ms":300,"response_text":"CANARY",`+
		`"input_token_count":100,"output_token_count":20,"thoughts_token_count":5,"total_token_count":%d`, total))
}

func asks(at int, id, name string) string {
	return line(at, "assistant", fmt.Sprintf(`"model":"m","message":{"parts":[{"functionCall":`+
		`{"id":%q,"name":%q,"args":{"command":"make CANARY"}}}]},"usageMetadata":{"promptTokenCount":100}`, id, name))
}

func result(at int, id string) string {
	return line(at, "tool_result", fmt.Sprintf(`"message":{"parts":[{"functionResponse":{"id":%q}}]}`, id))
}

const main, sub = "s1########0", "s1#explore-b#0"

var session = prompt(0) +
	event(100, "api_error", main, 100, `"model":"m","status_code":429,"error_message":"CANARY"`) +
	response(1000, main, 120) + asks(1000, "a", "edit") +
	event(9000, "tool_call", main, 8000, `"call_id":"a","decision":"accept"`) + result(9000, "a") +
	response(10000, main, 125) + asks(10000, "b", "agent") +
	strings.Replace(response(11000, sub, 120), `"model"`, `"subagent_name":"explore","model"`, 1) +
	event(14000, "tool_call", sub, 3000, `"call_id":"c","decision":"auto_accept",`+
		`"function_name":"run_shell_command","function_args":{"command":"go test CANARY"}`) +
	response(15000, sub, 120) + result(15000, "b") +
	response(16000, main, 120) + line(16001, "assistant", `"message":{"parts":[{"text":"CANARY"}]}`) +
	line(16002, "system", `"subtype":"custom_title","systemPayload":{"customTitle":"A name"}`) +
	response(90000, "compress-1", 120)

var calls = []string{
	"m 0-100 429", "m 200-1000 100/20", "edit 1000-9000", "m 9200-10000 100/25", "agent 10000-15000",
	"m 10200-11000 in agent 10000 100/20", "run_shell_command 11000-14000 in agent 10000",
	"m 14200-15000 in agent 10000 100/20", "m 15200-16000 100/20", "m 89200-90000 100/20",
}

func TestASession(t *testing.T) {
	r := agenttest.Read(t, session)
	testkit.Equal(t, r.Described(), calls)
	testkit.Equal(t, r.Owners(), []string{"approval 1000-8980"})
	testkit.Equal(t, len(r.Turns), 2)
	testkit.Equal(t, r.Calls[1].Facts().Phases[work.FirstToken].N(), int64(300*time.Millisecond))
	testkit.Equal(t, r.Calls[6].Facts().Command, "go test")
}

func TestCopiesAndASubAgentsOwnFileAddNothing(t *testing.T) {
	own := strings.ReplaceAll(prompt(10100)+asks(11000, "c", "run_shell_command"), `"cwd"`, `"isSidechain":true,"cwd"`)
	fork := strings.ReplaceAll(session, `"sessionId":"s1"`, `"sessionId":"s2","forkedFrom":{}`)
	testkit.Equal(t, agenttest.Read(t, own, fork, session).Described(), calls)
}

func TestALogWithoutTelemetryIsNotClaudeCodes(t *testing.T) {
	r := agenttest.Read(t, prompt(0)+asks(2000, "a", "run_shell_command")+result(62000, "a"))
	testkit.Equal(t, r.Described(), []string{"m 0-2000 100/", "run_shell_command 2000-62000"})
	testkit.Has(t, r.Notes, "cannot tell a person's approval", "The log of Qwen Code")
}

func TestACompactionWithinATurn(t *testing.T) {
	r := agenttest.Read(t, prompt(0)+response(1000, main, 120)+
		line(1001, "system", `"subtype":"chat_compression","systemPayload":{}`)+response(2000, main, 120))
	testkit.Equal(t, []bool{r.Calls[0].Has(span.Compaction), r.Calls[1].Has(span.Compaction)}, []bool{true, false})
}

func TestItsPlaces(t *testing.T) {
	for variable, dir := range map[string]string{"UNUSED": ".qwen", "QWEN_HOME": "moved", "QWEN_RUNTIME_DIR": "moved"} {
		agenttest.Home(t, dir+"/projects/p/chats/s1.jsonl", session)
		t.Setenv(variable, "~/moved")
		testkit.Equal(t, agenttest.Sessions(t), []string{"qwen s1 0.24.4 shop A name"})
	}
}

func FuzzLog(f *testing.F) {
	f.Add(session)
	agenttest.Fuzz(f)
}
