package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// Each input in testdata/days is made up, after a fault that a real log or producer showed.
func TestWhoseTimeItIs(t *testing.T) {
	t.Parallel()
	owner := func(name string) string { return `owners.#(owner=="` + name + `").ms` }
	for _, c := range []struct {
		input, figures, want string
		says, never          string
	}{
		{"cc-approval.jsonl", owner("(approval)") + "," + owner("Bash"), "600000,2000", "[approvals]", ""},
		{"cc-edit-approval.jsonl", "stages.apply.ms,occupancy.peak", "120,1", "approval, of Edit", "overlap-pays"},
		{"cc-overnight.jsonl", "stages.tool.ms", "20", "12h00m", "promptCacheTtl"},
		{"codex-approval.jsonl", owner("(approval)") + "," + owner("exec_command"), "240000,1000", "of make", ""},
		{"cc-compaction.jsonl", owner("(compaction)"), "179900", "[compaction]", ""},
		{"cc-compaction-manual.jsonl", owner("(compaction)"), "90000", "read 140,000 tokens", ""},
		{"codex-compaction.jsonl", owner("(compaction)") + "," + owner("m"), "59800,10000", "/new", ""},
		{"cc-stop-hook.jsonl", "active_ms," + owner("(hooks)"), "99000,87000", "3 runs of save-notes.sh", ""},
		{"cc-background.jsonl", "turns.count," + owner("(background)"), "1,300000", "nothing to do for 5m", ""},
		{"cc-workflow", "turns.count", "1", "sub-agents", ""},
		{"codex-polling.jsonl", "findings.0.id", `"polling"`, "8 of 10 model calls", ""},
		{"codex-abort-early.jsonl", "turns.count,wire.errors", "2,0", "30.00 s canceled", "Failed"},
		{"cc-result-first.jsonl", "stages.apply.ms", "20", "", ""},
		{"cc-resumed-new-uuids.jsonl", "turns.count,wire.calls,wire.input_tokens", "2,3,60900", "", ""},
		{"cc-sdk-fork", "wire.calls,stages.wire.ms", "3,12000", "", ""},
		{"cc-side-question", "wire.calls", "4", "", ""},
		{"codex-fork", "tool.calls", "3", "", "4 tool calls"},
		{"cc-subagent-missing.jsonl", "wire.calls", "2", "logs are missing", "speed up"},
		{"cc-advisor.jsonl", "wire.input_tokens,wire.output_tokens", "35000,5400", "", ""},
		{"cc-placeholder-8.jsonl", "wire.output_tokens", "500", "", "outlier"},
		{"cc-miss-long-reply.jsonl", "findings.1.stake_ms", "0", "[cache-miss]", "lost about"},
		{"cc-miss-reason.jsonl", "findings.1.id", `"cache-miss"`, "the tools changed", "proxy"},
		{"cc-one-hour-cache.jsonl", "findings.0.id", `"cache-miss"`, "", "expired"},
		{"known-kinds", "wire.calls", "4", "", "unknown line"},
		{"copilot-permission.json", owner("(approval)") + ",stages.tool.ms,stages.wire.ms,occupancy.peak",
			"60000,2000,8000,1", "", ""},
		{"copilot-bare-resource.json", owner("(approval)") + ",stages.wire.ms", "60000,8000", "", ""},
		{"spring-running-totals.json", "wire.input_tokens", "3300", "", ""},
		{"langfuse-error.json", "wire.errors", "1", "", ""},
		{"langfuse-cache-write.json", "wire.input_tokens", "12003", "", ""},
		{"jaeger-truncated.json", "findings.#", "0", "Jaeger has cut a trace", ""},
		{"second-tool.json", "findings.0.id", `"slow-tool"`, "run_tests", ""},
		{"git-network.json", "stages.tool.ms", "1900", "git fetch", "large folders"},
	} {
		t.Run(c.input, func(t *testing.T) {
			t.Parallel()
			s, path := newShell(t), testdata("days", c.input)
			testkit.Equal(t, s.json("["+c.figures+"]", "report", path), "["+c.want+"]")
			text := s.ok("report", path)
			if testkit.Has(t, text, c.says); c.never != "" {
				testkit.Lacks(t, text, c.never)
			}
		})
	}
}

func TestTraceTakesTheNumberOfATurn(t *testing.T) {
	t.Parallel()
	s, path := newShell(t), testdata("days", "cc-compaction-manual.jsonl")
	testkit.Equal(t, s.json("[turns.count,owners.0.owner]", "report", path, "--trace", "2"), `[1,"(compaction)"]`)
}

func TestTheSlowestTurnIsOneOfTheShownPass(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok(underRun("--runs 2", "otel", "tool=search")...)
	testkit.Equal(t, s.json("[turns.count,tool.calls]", "report", "stagebar-out", "--trace", "slowest"), "[1,1]")
}

// The secret is in a command's arguments and its folder, a hook's, and a sub-agent's prompt and description.
func TestNoArgumentOfACommandAHookOrASubAgentIsKept(t *testing.T) {
	t.Parallel()
	line := func(second int, fields string) string {
		return fmt.Sprintf(`{"sessionId":"s","uuid":"u%[1]d","timestamp":"2026-01-01T00:00:%02[1]dZ",%s}`+"\n", second,
			fields)
	}
	reply := func(id, block string) string {
		return `"type":"assistant","message":{"id":"` + id + `","model":"m","content":[` + block +
			`],"usage":{"input_tokens":9}}`
	}
	result := func(id string) string {
		return `"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"` + id + `","content":"CANARY"}]}`
	}
	const text = `{"type":"text","text":"CANARY"}`
	log := line(0, `"type":"user","permissionMode":"bypassPermissions","message":{"content":"CANARY"}`) +
		line(1, reply("a", `{"type":"tool_use","id":"1","name":"Bash","input":{"command":`+
			`"cd /CANARY && T=CANARY npm run lint -- CANARY | grep CANARY; git commit -m 'CANARY'"}}`)) +
		line(9, result("1")) +
		line(10, reply("b", `{"type":"tool_use","id":"2","name":"Task","input":`+
			`{"subagent_type":"Explore","prompt":"CANARY","description":"CANARY"}}`)) +
		line(11, `"type":"progress","parentToolUseID":"2","data":{"type":"agent_progress","prompt":"CANARY",`+
			`"message":{"uuid":"v1","type":"user","message":{"content":"CANARY"}}}`) +
		line(15, `"type":"progress","parentToolUseID":"2","data":{"type":"agent_progress",`+
			`"message":{"uuid":"v2",`+reply("c", text)+`}}`) +
		line(16, result("2")) + line(17, reply("d", text)) +
		line(30, `"type":"system","subtype":"stop_hook_summary","hookInfos":[`+
			`{"command":"/CANARY/notify.sh CANARY","durationMs":13000},`+
			`{"command":"CANARY","promptText":"CANARY","durationMs":9}]`)
	s := newShell(t, "s.jsonl", log)
	shown := s.ok("report", "s.jsonl", "--out", "run", "--html", "page.html")
	testkit.Has(t, shown, "npm run lint && git commit", "notify.sh", "Explore")
	for _, path := range must(filepath.Glob(filepath.Join(s.dir, "run", "*.*"))) {
		shown += testkit.Read(t, path)
	}
	testkit.Lacks(t, shown+testkit.Unpacked(t, testkit.Read(t, s.dir, "page.html")), "CANARY")
	testkit.Equal(t, s.run("run").Table("calls.csv").Where("name", "Bash").Column("process"),
		[]string{"npm run lint && git commit"})
}
