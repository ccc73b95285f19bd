package agents_test

import (
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAnUnknownCommandIsProxiedOnlyWhereAVariableIsSet(t *testing.T) {
	agenttest.CheckProxies(t, agents.Presets()[0], map[string]agenttest.ProxyCase{
		"https": {Command: "agent", Env: "OPENAI_BASE_URL=https://a/v1", Hosts: "a"},
		"unset": {
			Command: "agent", Env: "OPENAI_API_KEY=k", Files: []string{agenttest.Here + ".env", "OPENAI_BASE_URL=http://a"},
		},
		"set": {
			Command: "agent", Env: "OPENAI_BASE_URL=http://a/v1 OPENAI_API_KEY=k",
			Routes: "OPENAI_BASE_URL=http://a/v1",
		},
		"no URL": {
			Command: "agent", Env: "OLLAMA_HOST=0.0.0.0 GROQ_BASE_URL=http://a",
			Routes:  "GROQ_BASE_URL=http://a",
			Warning: "OLLAMA_HOST is not",
		},
	})
}

func TestAnUnknownCommandIsReadyForTheClaudeAgentSDK(t *testing.T) {
	const on = "CLAUDE_CODE_ENABLE_TELEMETRY=1 CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1"
	for env, want := range map[string]string{
		"":                                     "agent x " + on,
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://c": "agent x",
		"CLAUDE_CODE_ENABLE_TELEMETRY=0":       "agent x",
		"OTEL_LOGS_EXPORTER=console":           "agent x",
	} {
		t.Run(env, func(t *testing.T) {
			agenttest.SetUp(t, env)
			p := presets.Read([]string{"agent", "x"}, presets.Options{Agents: agents.Presets(), Telemetry: true})
			testkit.Equal(t, agenttest.Applied(p), want)
			testkit.Equal(t, []bool{p.OurTraces, p.OurLogs}, []bool{false, false})
		})
	}
}

func TestEachCommandFindsItsOwnPreset(t *testing.T) {
	agenttest.SetUp(t, "")
	options := presets.Options{Agents: agents.Presets()}
	for _, agent := range agents.Presets() {
		testkit.Equal(t, presets.Read([]string{"/bin/" + agent.Command}, options).Agent, agent.Command)
	}
}

func TestOtherFilesAreNoLogs(t *testing.T) {
	for _, text := range []string{
		"", `{"resourceSpans":[]}`, `{"display":"a prompt","sessionId":"s"}`, `{"type":"user"}`, "stage,ms",
	} {
		if format := agentlog.Recognize([]byte(text), agents.Logs()); format != nil {
			t.Errorf("%q is taken for a log of %s", text, format.Title)
		}
	}
}

func TestMessagesNameTheAgents(t *testing.T) {
	testkit.Has(t, agents.Commands(), "claude, codex, ", " and ")
	testkit.Has(t, agents.WithLogs(), "Claude Code", "Codex", " or ")
}
