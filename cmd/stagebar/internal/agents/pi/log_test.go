package pi_test

import (
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/testkit"
)

const header = `{"type":"session","version":3,"id":"s1","timestamp":"@0","cwd":"/CANARY/shop"}` + "\n"

var session = agenttest.Stamped(header + `{"type":"session_info","id":"0","timestamp":"@0","name":"A name"}
{"type":"message","id":"1","parentId":"0","timestamp":"@100","message":{"role":"user","content":"CANARY"}}
{"type":"message","id":"2","timestamp":"@400","message":{"role":"assistant","model":"m","timestamp":@200,
	"stopReason":"error","errorMessage":"429 CANARY","usage":{"input":0,"output":0,"cost":{"total":0}}}}
{"type":"message","id":"3","timestamp":"@3000","message":{"role":"assistant","model":"m","timestamp":@2400,
	"stopReason":"toolUse","usage":{"input":10,"output":5,"cacheRead":80,"cacheWrite":10,"cost":{"total":0.5}},
	"content":[{"type":"toolCall","id":"a","name":"read","arguments":{"path":"CANARY"}},
	{"type":"toolCall","id":"b","name":"bash","arguments":{"command":"npm test -- CANARY"}}]}}
{"type":"message","id":"4","timestamp":"@9000","message":{"role":"toolResult","toolCallId":"a","durationMs":10}}
{"type":"message","id":"5","timestamp":"@9000","message":{"role":"toolResult","toolCallId":"b","durationMs":6000}}
{"type":"message","id":"6","timestamp":"@9001","message":{"role":"user","content":"CANARY, in passing"}}
{"type":"message","id":"7","timestamp":"@10000","message":{"role":"assistant","model":"m","timestamp":@9010,
	"stopReason":"stop","usage":{"input":200,"output":6,"cost":{"total":0}}}}
{"type":"compaction","id":"8","timestamp":"@500000","summary":"CANARY","usage":{"input":300,"output":7}}
{"type":"message","id":"9","timestamp":"@600000","message":{"role":"user","content":"CANARY"}}
{"type":"message","id":"10","timestamp":"@600500","message":{"role":"assistant","model":"m","timestamp":@600000,
	"stopReason":"aborted"}}
`)

var calls = []string{
	"m 200-400 429", "m 2400-3000 100/5", "read 3000-3010", "bash 3000-9000", "m 9010-10000 200/6",
	"m 10000-10000 300/7", "m 600000-600500 canceled",
}

func TestASession(t *testing.T) {
	r := agenttest.Read(t, session)
	testkit.Equal(t, r.Described(), calls)
	testkit.Equal(t, len(r.Turns), 2)
	testkit.Equal(t, r.Cost.String(), "500000000")
	testkit.Equal(t, r.Calls[4].LacksCost(), true)
	testkit.Has(t, r.Notes, "The log of pi has no version")
	testkit.Lacks(t, r.Notes, "approval", "unknown line", "The log of Cline")
}

func TestAForkCountsOnce(t *testing.T) {
	fork := strings.Replace(session, agenttest.Stamped(`"s1","timestamp":"@0"`),
		agenttest.Stamped(`"s2","timestamp":"@700000"`), 1)
	testkit.Equal(t, agenttest.Read(t, fork, session).Described(), calls)
}

func TestWhatItIsDoing(t *testing.T) {
	for next, want := range map[string]string{
		`"id":"2"`: "model", `"id":"3"`: "rate limited", `"id":"5"`: "npm test", `"id":"9"`: "waiting for you",
	} {
		testkit.Equal(t, agenttest.Doing(t, agenttest.Until(t, session, next), 9000), want)
	}
}

func TestItsPlaces(t *testing.T) {
	for variable, path := range map[string]string{
		"UNUSED": ".pi/agent/sessions/p/", "PI_CODING_AGENT_DIR": "moved/sessions/p/",
		"PI_CODING_AGENT_SESSION_DIR": "moved/",
	} {
		agenttest.Home(t, path+"s.jsonl", session)
		t.Setenv(variable, "~/moved")
		testkit.Equal(t, agenttest.Sessions(t), []string{"pi s1 shop A name"})
	}
}

func FuzzLog(f *testing.F) {
	f.Add(session)
	agenttest.Fuzz(f)
}
