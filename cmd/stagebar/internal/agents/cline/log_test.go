package cline_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/testkit"
)

var session = agenttest.Stamped(`{"version":1,"updated_at":"@0","agent":"lead","sessionId":"1_a",
"origin":{"version":"3.0.76"},"messages":[
{"id":"1","role":"user","ts":@0,"content":[{"type":"text","text":"<user_input mode=\"yolo\">CANARY"}]},
{"id":"2","role":"user","ts":@10,"content":"CANARY","metadata":{"userRunSpan":0}},
{"id":"3","role":"assistant","ts":@1000,"modelInfo":{"id":"m"},
"metrics":{"inputTokens":100,"outputTokens":5,"cacheReadTokens":90,"cost":0.25},
"content":[{"type":"tool_use","id":"a","name":"run_commands","input":{"commands":["npm test CANARY"]}},
{"type":"tool_use","id":"b","name":"spawn_agent","input":{"task":"CANARY"}}]},
{"id":"4","role":"user","ts":@9000,"content":[{"type":"tool_result","tool_use_id":"a","content":[{"success":false}]}]},
{"id":"5","role":"user","ts":@12000,"content":[{"type":"tool_result","tool_use_id":"b","content":"CANARY"}]},
{"id":"6","role":"assistant","ts":@13000,"modelInfo":{"id":"m"},"metrics":{"inputTokens":200,"outputTokens":6}}
],"system_prompt":"CANARY"}`)

var subAgent = agenttest.Stamped(`{"updated_at":"@0","agent":"subagent","sessionId":"1_a__x","messages":[
{"id":"7","role":"user","ts":@9100},{"id":"8","role":"assistant","ts":@11000,"modelInfo":{"id":"m"}}]}`)

func request(at int, more string) string {
	text := `{"request":"` + strings.Repeat("CANARY ", 2000) + `# Current Working Directory (/CANARY/shop) Files",` +
		`"tokensIn":10,"tokensOut":5,"cacheReads":90` + more + "}"
	return fmt.Sprintf(`{"ts":@%d,"type":"say","say":"api_req_started","modelInfo":{"modelId":"m"},"text":%q},`, at, text)
}

var task = agenttest.Stamped(`[{"ts":@0,"type":"say","say":"task","text":"CANARY"},` + request(100, `,"cost":0.5`) +
	`{"ts":@1000,"type":"ask","ask":"command","text":"npm test CANARY"},` + request(9000, "") +
	`{"ts":@10000,"type":"say","say":"tool","text":"{\"tool\":\"newFileCreated\",\"path\":\"CANARY\"}"},` +
	request(30000, "") + `{"ts":@31000,"type":"say","say":"completion_result","text":"CANARY"},
{"ts":@31100,"type":"ask","ask":"completion_result"},{"ts":@90000,"type":"say","say":"user_feedback"},` +
	request(90000, `,"cancelReason":"user_cancelled"`) + `{"ts":@91000,"type":"say","say":"text"},
{"ts":@900000,"type":"ask","ask":"resume_task"}]`)

func TestASession(t *testing.T) {
	r := agenttest.Read(t, subAgent, session, session)
	testkit.Equal(t, r.Described(), []string{
		"m 10-1000 100/5", "run_commands 1000-9000 _OTHER", "spawn_agent 9000-12000",
		"m 9100-11000 in spawn_agent 9000", "m 12000-13000 200/6",
	})
	testkit.Equal(t, r.Calls[1].Facts().Command, "npm test")
	testkit.Equal(t, r.Cost.String(), "250000000")
	testkit.Lacks(t, r.Notes, "approval")
	testkit.Has(t, agenttest.Read(t, strings.Replace(session, "yolo", "act", 1)).Notes, "cannot tell a person's approval")
}

func TestATaskInAnEditor(t *testing.T) {
	r := agenttest.Read(t, task)
	testkit.Equal(t, r.Described(), []string{
		"m 100-1000 100/5", "execute_command 1000-9000", "m 9000-30000 100/5", "write_to_file 30000-30000",
		"m 30000-31000 100/5", "m 90000-91000 100/5 canceled",
	})
	testkit.Equal(t, len(r.Turns), 2)
	testkit.Equal(t, r.Cost.String(), "500000000")
	testkit.Has(t, r.Notes, "cannot tell a person's approval")
}

func TestACheckpointIsNotTheModelsTime(t *testing.T) {
	const dir = ".cline/data/sessions/1_a/"
	agenttest.Home(t, dir+"1_a.messages.json", session,
		dir+"1_a.json", agenttest.Stamped(`{"metadata":{"checkpoint":{"history":[{"createdAt":@700}]}}}`))
	r, _ := agenttest.Load(t, input.Options{})
	testkit.Equal(t, r.Calls[0].Length(), 300*time.Millisecond)
}

func TestItsPlaces(t *testing.T) {
	for variable, dir := range map[string]string{
		"UNUSED": ".cline/data/sessions", "CLINE_DIR": "moved/data/sessions", "CLINE_DATA_DIR": "moved/sessions",
		"CLINE_SESSION_DATA_DIR": "moved",
	} {
		home := agenttest.Home(t, dir+"/1_a/1_a.messages.json", session, dir+"/1_a/x.messages.json", subAgent,
			dir+"/1_a/1_a.json", `{"cwd":"/src/shop","metadata":{"title":"A name"}}`)
		t.Setenv(variable, filepath.Join(home, "moved"))
		for _, inputs := range [][]string{nil, {filepath.Join(home, dir, "1_a", "1_a.messages.json")}} {
			r, sessions := agenttest.Load(t, input.Options{}, inputs...)
			testkit.Equal(t, sessions, []string{"cline 1_a 3.0.76 shop A name"})
			testkit.Equal(t, len(r.Calls), 5)
		}
	}
	agenttest.Home(t, ".vscode-server/data/User/globalStorage/saoudrizwan.claude-dev/tasks/17/ui_messages.json", task)
	testkit.Equal(t, agenttest.Sessions(t), []string{"cline 17 shop"})
}

func TestADamagedDocumentIsRefused(t *testing.T) {
	for _, text := range []string{session[:len(session)/2], session[:len(session)-9] + strings.Repeat("[", 1<<20)} {
		_, err := agenttest.TryRead(t, text)
		testkit.Has(t, fmt.Sprint(err), "cut off or damaged")
	}
}

func FuzzLog(f *testing.F) {
	f.Add(session)
	f.Add(strings.ReplaceAll(task, "CANARY ", ""))
	agenttest.Fuzz(f)
}
