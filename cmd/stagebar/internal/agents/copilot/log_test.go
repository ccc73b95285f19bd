package copilot_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func event(at int, kind, data string) string {
	return agenttest.Log(fmt.Sprintf(`%d "type":%q,"id":"e%[1]d","parentId":null,"data":{%[3]s}`, at, kind, data))
}

func step(from, to int, id, tool string) string {
	var request string
	if id != "" {
		request = fmt.Sprintf(`{"toolCallId":%q,"name":%q,"arguments":{"command":"npm test CANARY"}}`, id, tool)
	}
	return event(from, "assistant.turn_start", "") +
		event(to, "session.usage_record", `"usage":{"model":"m","inputTokens":100,"outputTokens":7,"cost":1,`+
			`"duration":500,"timeToFirstTokenMs":50,"outputTtftMs":200}`) +
		event(to, "assistant.message", `"content":"CANARY","toolRequests":[`+request+`]`) +
		event(to, "tool.execution_start", fmt.Sprintf(`"toolCallId":%q`, id))
}

func done(at int, id string) string {
	return event(at, "tool.execution_complete", fmt.Sprintf(`"toolCallId":%q,"success":true,"result":"CANARY"`, id))
}

func hook(from, to int, kind string) string {
	data := fmt.Sprintf(`"hookInvocationId":"h","hookType":%q,"input":"CANARY"`, kind)
	return event(from, "hook.start", data) + event(to, "hook.end", data)
}

var start = event(0, "session.start",
	`"sessionId":"s1","copilotVersion":"1.0.102","selectedModel":"m","context":{"cwd":"/CANARY/shop"}`)

var session = start + hook(0, 400, "userPromptSubmitted") + event(400, "user.message", `"content":"CANARY"`) +
	step(400, 1000, "a", "bash") +
	event(1000, "permission.requested", `"requestId":"r","permissionRequest":{"toolCallId":"a"}`) +
	event(61000, "permission.completed", `"requestId":"r","result":{"kind":"approved"}`) + done(63000, "a") +
	step(63000, 64000, "b", "view") + hook(64000, 65000, "preToolUse") + hook(65010, 66000, "postToolUse") +
	done(66000, "b") + step(66000, 67000, "c", "task") +
	strings.ReplaceAll(event(67000, "subagent.started", `"toolCallId":"c","agentName":"explore"`)+
		event(67100, "user.message", "")+step(67100, 68000, "", ""), `"parentId"`, `"agentId":"x","parentId"`) +
	done(68000, "c") + step(68000, 69000, "", "") +
	event(100000, "session.compaction_start", "") +
	event(101000, "session.compaction_complete", `"compactionTokensUsed":{"inputTokens":300,"outputTokens":9}`) +
	event(200000, "user.message", "") + event(200000, "assistant.turn_start", "") + event(201000, "abort", "") +
	event(300000, "user.message", "") + event(300000, "assistant.turn_start", "") +
	event(301000, "session.error", `"statusCode":429,"message":"CANARY"`) + hook(900000, 905000, "sessionEnd")

func TestASession(t *testing.T) {
	r := agenttest.Read(t, session, session)
	testkit.Equal(t, r.Described(), []string{
		"m 500-1000 100/7", "bash 1000-63000", "m 63500-64000 100/7", "view 65000-65010", "m 66500-67000 100/7",
		"task 67000-68000", "m 67500-68000 in task 67000 100/7", "m 68500-69000 100/7",
		"m 100000-101000 300/9", "m 200000-201000 canceled", "m 300000-301000 429",
	})
	testkit.Equal(t, r.Owners(), []string{"hooks 0-400", "approval 1000-61000", "hooks 64000-65000", "hooks 65010-66000"})
	testkit.Equal(t, r.Calls[0].Facts().Phases[work.FirstToken].N(), int64(200*time.Millisecond))
	testkit.Equal(t, r.Cost.Known(), false)
}

func TestAnOlderLogCannotRuleAnApprovalOut(t *testing.T) {
	var old string
	for line := range strings.Lines(start + event(0, "user.message", "") + step(0, 1000, "a", "bash") + done(9000, "a")) {
		if !strings.Contains(line, "usage_record") {
			old += line
		}
	}
	r := agenttest.Read(t, old)
	testkit.Equal(t, r.Described(), []string{"m 0-1000", "bash 1000-9000"})
	testkit.Has(t, r.Notes, "cannot tell a person's approval")
}

func TestWhatItIsDoing(t *testing.T) {
	for next, want := range map[string]string{
		"usage_record": "model", "permission.completed": "waiting for you", "execution_complete": "npm test",
		"compaction_start": "waiting for you",
	} {
		testkit.Equal(t, agenttest.Doing(t, agenttest.Until(t, session, next), 62000), want)
	}
}

func TestItsPlaces(t *testing.T) {
	for variable, dir := range map[string]string{"UNUSED": ".copilot", "COPILOT_HOME": "moved"} {
		dir += "/session-state/s1/"
		home := agenttest.Home(t, dir+"events.jsonl", session, dir+"workspace.yaml", "id: s1\nname: 'A: name'\n")
		t.Setenv(variable, filepath.Join(home, "moved"))
		testkit.Equal(t, agenttest.Sessions(t), []string{"copilot s1 1.0.102 shop A: name"})
	}
}

func FuzzLog(f *testing.F) {
	f.Add(session)
	agenttest.Fuzz(f)
}
