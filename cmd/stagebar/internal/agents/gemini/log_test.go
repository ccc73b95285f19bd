package gemini_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/testkit"
)

func message(at int, kind, more string) string {
	return agenttest.Stamped(fmt.Sprintf(`{"id":"%s%d","timestamp":"@%[2]d","type":%[1]q,%[3]s}`, kind, at, more))
}

func user(at int, text string) string {
	return message(at, "user", fmt.Sprintf(`"content":[{"text":%q}]`, text))
}

func reply(at int, tools ...string) string {
	return message(at, "gemini", `"content":"CANARY","model":"m","tokens":{"input":100,"output":5,"thoughts":2,`+
		`"total":107},"toolCalls":[`+strings.Join(tools, ",")+`]`)
}

func tool(at int, name, status string) string {
	return fmt.Sprintf(`{"id":%q,"name":%[1]q,"args":{"command":"npm test CANARY"},"status":%q,"timestamp":"@%d"}`,
		name, status, at)
}

const (
	id     = "abcd1234-0000"
	header = `{"sessionId":"` + id + `","projectHash":"h"`
	shell  = "run_shell_command"
)

var messages = []string{
	user(0, "<session_context>CANARY"), user(100, "CANARY"),
	reply(1000), reply(1000, tool(1000, shell, "scheduled"), tool(1000, "read_file", "scheduled")),
	reply(1000, tool(61000, shell, "success"), tool(61000, "read_file", "success")),
	message(61010, "user", `"content":[{"functionResponse":{"response":"CANARY"}}]`),
	reply(62000, tool(70000, "replace", "success")),
	user(75000, "<state_snapshot>CANARY"),
	message(75000, "gemini", `"content":[{"text":"Got it. Thanks for the additional context!"}]`),
	reply(76000, tool(79000, "invoke_agent", "success")), reply(80000),
	user(100000, "CANARY"), message(101000, "info", `"content":"Request cancelled."`),
}

var (
	lines    = header + "}\n" + strings.Join(messages, "\n") + "\n" + `{"$set":{"summary":"A name"}}` + "\n"
	document = header + ",\n" + `"messages":[` + strings.Join(messages, ",\n") + "]}"
)

func TestWhatLooksLikeACommandIsAPromptIfItIsAnswered(t *testing.T) {
	r := agenttest.Read(t, header+"}\n"+strings.Join([]string{
		user(0, "CANARY"), reply(1000), user(5000, "/model"), user(60000, "/CANARY.go has a bug"), reply(61000),
		user(70000, "CANARY"), message(71000, "error", `"content":"[API Error: {\"error\":{\"code\":429}}]"`),
	}, "\n"))
	testkit.Equal(t, r.Described(), []string{"m 0-1000 100/7", "m 60000-61000 100/7", "m 70000-71000 429"})
}

func TestAChatInEitherForm(t *testing.T) {
	for _, logs := range [][]string{{lines}, {document}, {document, lines}} {
		r := agenttest.Read(t, logs...)
		testkit.Equal(t, r.Described(), []string{
			"m 100-1000 100/7", "read_file 1000-1000", shell + " 1000-61000", "m 61010-62000 100/7", "replace 62000-70000",
			"m 70000-75000", "m 75000-76000 100/7", "invoke_agent 76000-79000", "m 79000-80000 100/7",
			"m 100000-101000 canceled",
		})
		testkit.Equal(t, r.Owners(), []string{"approval 62000-69980"})
		testkit.Equal(t, len(r.Turns), 2)
		testkit.Has(t, r.Notes, "cannot tell a person's approval", "The log of Gemini CLI")
		testkit.Lacks(t, r.Notes, "unknown line")
	}
}

func TestAReplyThatWasWrittenAfterItsToolDoesNotGetTheToolsTime(t *testing.T) {
	late := message(60000, "gemini", `"content":"","model":"m","thoughts":[{"timestamp":"@900"}],"toolCalls":[`+
		tool(60000, shell, "success")+`]`)
	r := agenttest.Read(t, header+`,"messages":[`+user(0, "CANARY")+","+late+"]}")
	testkit.Equal(t, r.Described(), []string{"m 0-900", shell + " 900-60000"})
}

func TestItsPlacesAndItsSubAgents(t *testing.T) {
	sub := `{"sessionId":"sub","projectHash":"h","kind":"subagent"}` + "\n" + user(76100, "CANARY") + "\n" + reply(78000)
	for variable, dir := range map[string]string{"UNUSED": ".gemini/tmp/p/", "GEMINI_CLI_HOME": "moved/.gemini/tmp/p/"} {
		chat := dir + "chats/session-2026-abcd1234.jsonl"
		home := agenttest.Home(t, chat, lines, dir+"chats/"+id+"/sub.jsonl", sub, dir+".project_root", "/src/shop")
		t.Setenv(variable, filepath.Join(home, "moved"))
		for _, inputs := range [][]string{nil, {filepath.Join(home, chat)}} {
			r, sessions := agenttest.Load(t, input.Options{}, inputs...)
			testkit.Equal(t, sessions, []string{"gemini " + id + " shop A name"})
			testkit.Has(t, strings.Join(r.Described(), "\n"), "m 76100-78000 in invoke_agent")
		}
	}
	agenttest.Home(t, ".gemini/tmp/hash/chats/session-1.json", document, ".gemini/tmp/hash/logs.json", "[]")
	testkit.Equal(t, agenttest.Sessions(t), []string{"gemini " + id})
}

func TestWhatItIsDoing(t *testing.T) {
	for next, want := range map[string]string{
		"gemini1000": "model", "success": "npm test", "user100000": "waiting for you",
	} {
		testkit.Equal(t, agenttest.Doing(t, agenttest.Until(t, lines, next), 2000), want)
	}
}

func FuzzLog(f *testing.F) {
	f.Add(lines)
	f.Add(document)
	agenttest.Fuzz(f)
}
