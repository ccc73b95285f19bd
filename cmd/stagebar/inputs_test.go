package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

// Each file is a small case that was once read wrongly, after a producer's real spans.
func TestOtherProducersSpans(t *testing.T) {
	t.Parallel()
	const figures = "[wire.calls,tool.calls,wire.input_tokens,occupancy.peak]"
	for name, c := range map[string]struct{ path, want string }{
		"sibling-twins":    {figures, "[2,1,2000,1]"},
		"agent-as-tool":    {"[stages.wire.ms,occupancy.peak]", "[5996,1]"},
		"mcp":              {"tool.calls", "1"},
		"custom-operation": {figures, "[3,0,3000,1]"},
		"litellm":          {figures, "[1,0,100,1]"},
		"litellm-v2":       {figures, "[1,0,100,1]"},
		"vllm":             {`[wire.calls,wire.input_tokens,phases.wire\.first_token.ms]`, "[1,100,400]"},
		"count-tokens":     {figures, "[1,0,100,1]"},
		"langsmith":        {figures, "[1,0,100,1]"},
		"langfuse":         {figures, "[1,1,100,1]"},
		"genkit":           {figures, "[1,1,null,1]"},
		"monocle":          {figures, "[1,1,1000,1]"},
		"strands":          {`[wire.input_tokens,wire.cached_tokens,phases.wire\.first_token.ms]`, "[9010,9000,400]"},
		"negative-dropped": {figures, "[1,0,1000,1]"},
		"long-run":         {`owners.#(owner=="run_tests").[ms,count]`, "[135000,45]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			testkit.Equal(t, s.json(c.path, "report", testdata("faults", name+".json"), "--out", "saved"), c.want)
			testkit.Equal(t, s.json(c.path, "report", "saved"), c.want)
		})
	}
}

func TestAdviceOnOtherProducersSpans(t *testing.T) {
	t.Parallel()
	report := func(name string) string { return newShell(t).ok("report", testdata("faults", name+".json")) }
	testkit.Lacks(t, report("no-model-spans"), "blame the model", "faster model")
	testkit.Lacks(t, report("zero-saving"), "overlap")
	testkit.Lacks(t, report("sibling-twins"), "keep this shape")
	testkit.Has(t, report("long-run"), "run_tests", "[slowing]")
}

func TestSecretsAreCleanedOnTheWayIn(t *testing.T) {
	s := newShell(t)
	out := s.ok("report", testdata("faults", "secrets.json"), "--out", "kept", "--keep-content", "--html", "page.html")
	testkit.Lacks(t, out+s.run("kept").Text("calls.csv")+testkit.Unpacked(t, s.run(".").Text("page.html")), "CANARY")
	testkit.Has(t, s.run("kept").Text("trace.jsonl"), "CANARY_user_prompt")
	s.ok("report", "kept", "--out", "clean")
	testkit.Lacks(t, s.run("clean").Text("trace.jsonl"), "CANARY_user_prompt", "CANARY_spanname",
		"CANARY_toolspan", "CANARY_jwt", "CANARY_user.email", "CANARY_file_path")
}

func TestSinceAndUntilChooseInAFolder(t *testing.T) {
	t.Parallel()
	s := newShell(t, "t", otlp("x",
		"1 1 0 0 2000 turn", "1 2 1 0 2000 ask "+model,
		"2 1 0 60000 70000 turn", "2 2 1 60000 63000 ask "+model, "2 3 1 63000 70000 test stagebar.stage=tool"))
	s.ok("report", "t", "--out", "run")
	at := func(seconds int64) string { return time.Unix(1_700_000_000+seconds, 0).Format(time.RFC3339) }
	const figures = "[wall_ms,wire.calls,stages.tool.ms]"
	testkit.Equal(t, s.json(figures, "report", "run", "--since", at(30)), "[10000,1,7000]")
	testkit.Equal(t, s.json(figures, "report", "run", "--until", at(30)), "[2000,1,0]")

	// A tool is cut at the edge, and a request stays whole.
	cut := s.ok("report", "run", "--since", at(61), "--until", at(65), "--out", "cut")
	testkit.Has(t, cut, "only its part within that time")
	testkit.Equal(t, s.json(figures, "report", "cut"), "[5000,1,2000]")

	s.refuses(1, "the input runs from 2023-11-1", "report", "run", "--since", "1h")
	s.refuses(1, "a CSV file has no spans", "report", "run/pack_graph.csv", "--since", "1h")
	s.refuses(2, "--since must be before --until", "report", "run", "--since", "1h", "--until", "2h")
}

func TestEveryCommandReadsAFolderOfLogs(t *testing.T) {
	t.Parallel()
	line := func(second int, fields string) string {
		return fmt.Sprintf(`{"sessionId":"s","cwd":"/CANARY/shop","timestamp":"2026-01-01T00:00:%02dZ",%s}`+"\n", second,
			fields)
	}
	reply := func(second int, block string) string {
		const message = `{"id":"m%d","model":"opus","content":[%s],"usage":{"input_tokens":100}}`
		return line(second, `"type":"assistant","message":`+fmt.Sprintf(message, second, block))
	}
	const prompt, answer = `"type":"user","message":{"content":"CANARY"}`, `{"type":"text","text":"CANARY"}`
	session := line(0, prompt) + reply(1, `{"type":"tool_use","id":"t","name":"Agent"}`) +
		line(5, `"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}`) + reply(6, answer)
	subAgent := strings.ReplaceAll(line(2, prompt)+reply(4, answer), `"cwd"`, `"agentId":"a","cwd"`)
	s := newShell(t, "project/s.jsonl", session, "project/s/subagents/agent-a.jsonl.gz", zipped(subAgent),
		"project/history.jsonl", `{"display":"CANARY"}`, "empty/notes.txt", "")

	for _, inputs := range [][]string{{"project"}, {"project/s.jsonl"}, {"project", "project/s.jsonl"}} {
		const figures = "[turns.count,wire.calls,wire.input_tokens,stages.wire.ms,occupancy.peak]"
		testkit.Equal(t, s.json(figures, append([]string{"report"}, inputs...)...), "[1,3,300,4000,1]")
	}
	report := s.ok("report", "project", "--out", "run", "--keep-content")
	testkit.Lacks(t, report+s.run("run").Text("trace.jsonl"), "CANARY")
	testkit.Has(t, s.ok("diff", "project", "run"), "wire")
	testkit.Equal(t, s.json("predicted_ms", "whatif", "project", "--scale", "wire=0.5"), "4000")
	s.ok("plot", "project", "run.svg")
	s.refuses(1, "no log of Claude Code, Codex, ", "report", "empty")
}
