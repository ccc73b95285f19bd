package claude_test

import (
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/claude"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/testkit"
)

const claudeUser = "home/.claude/settings.json"

func TestAProxyGetsItsOwnServerOrNone(t *testing.T) {
	agenttest.CheckProxies(t, claude.Preset, map[string]agenttest.ProxyCase{
		"default": {Command: "claude", Routes: "ANTHROPIC_BASE_URL=" + presets.AnthropicServer},
		"variable": {
			Command: "npx -y @anthropic-ai/claude-code@2", Env: "ANTHROPIC_BASE_URL=http://a",
			Routes: "ANTHROPIC_BASE_URL=http://a",
		},
		"settings beat the variable": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=http://a",
			Files:  []string{claudeUser, "\ufeff" + `{"env":{"ANTHROPIC_BASE_URL":"http://b","N":1}}`},
			Routes: "ANTHROPIC_BASE_URL=http://b",
		},
		"another folder": {
			Command: "claude", Env: "CLAUDE_CONFIG_DIR=ROOT/c",
			Files:  []string{"c/.claude.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`},
			Routes: "ANTHROPIC_BASE_URL=http://b",
		},
		"project": {
			Command: "claude",
			Files:   []string{"home/project/.claude/settings.local.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`},
			Warning: "a project's",
		},
		"flag": {
			Command: `claude --settings={"env":{"ANTHROPIC_BASE_URL":"http://b"}}`,
			Warning: "command line's",
		},
		"sources": {
			Command: "claude --setting-sources project",
			Files:   []string{claudeUser, `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`},
			Warning: "--setting-sources",
		},
		"Bedrock": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env":{"CLAUDE_CODE_USE_BEDROCK":1}}`},
			Warning: "CLAUDE_CODE_USE_BEDROCK",
		},
		"gateway login": {
			Command: "claude",
			Files:   []string{"home/.claude/.credentials.json", `{"enterpriseGateway":{}}`},
			Warning: "gateway",
		},
		"profile": {Command: "claude", Env: "ANTHROPIC_PROFILE=work", Warning: "profile"},
		".env": {
			Command: "claude",
			Files:   []string{agenttest.Here + ".env", "ANTHROPIC_BASE_URL=http://b"},
			Warning: ".env has",
		},
		"HTTP proxy": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env":{"https_proxy":"http://b"}}`},
			Warning: "https_proxy",
		},
		"a package's .env": {
			Command: "claude",
			Files:   []string{agenttest.Here + "apps/api/.env", "ANTHROPIC_BASE_URL=http://b"},
			Warning: "its programs may read",
		},
		"worktree": {
			Command: "claude",
			Files: []string{
				agenttest.Here + ".git", "gitdir: ../../../main/.git/worktrees/w\n",
				"main/.git/worktrees/w/commondir", "../..\n",
				"main/.claude/settings.local.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`,
			},
			Warning: "a project's",
		},
		"a policy": {
			Command: "claude",
			Files:   []string{"home/.claude/remote-settings.json", `{"permissions":{}}`},
			Warning: "server-managed",
		},
		"no policy": {
			Command: "claude",
			Files:   []string{"home/.claude/remote-settings.json", `{}`},
			Routes:  "ANTHROPIC_BASE_URL=" + presets.AnthropicServer,
		},
		"a team": {
			Command: "claude",
			Files:   []string{"home/.claude/.credentials.json", `{"claudeAiOauth":{"subscriptionType":"team"}}`},
			Warning: "server-managed",
		},
		"a team's gateway": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=http://a",
			Files:  []string{"home/.claude/remote-settings.json", `{"a":1}`},
			Routes: "ANTHROPIC_BASE_URL=http://a",
		},
		"damaged": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env": CANARY`},
			Warning: "cannot be read",
		},
	})
}

func TestTelemetryIsTurnedOnUnlessTheUserHasSaid(t *testing.T) {
	agenttest.CheckTelemetry(t, claude.Preset, map[string]agenttest.TelemetryCase{
		"default": {
			Command:   "claude",
			Added:     "CLAUDE_CODE_ENABLE_TELEMETRY=1 CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1",
			OurTraces: true, OurLogs: true,
		},
		"logs are on": {
			Command: "claude", Env: "CLAUDE_CODE_ENABLE_TELEMETRY=1",
			Added:     "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1",
			OurTraces: true,
		},
		"off": {Command: "claude", Env: "CLAUDE_CODE_ENABLE_TELEMETRY=0"},
		"own collector": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env":{"OTEL_EXPORTER_OTLP_ENDPOINT":"http://c"}}`},
		},
		"no exporter":    {Command: "claude", Env: "OTEL_TRACES_EXPORTER=none"},
		"straight there": {Command: "claude", Env: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://c"},
		"dormant logs": {
			Command: "claude", Env: "OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_ENDPOINT=http://c",
		},
		"dormant console": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env":{"OTEL_METRICS_EXPORTER":"console"}}`},
		},
		"dormant bodies": {Command: "claude", Env: "OTEL_LOG_RAW_API_BODIES=file:/b"},
	})
}

func TestAProxyIsNamedWhereItWillLook(t *testing.T) {
	agenttest.SetUp(t, "", claudeUser, `{"env":{"ANTHROPIC_BASE_URL":"http://a/CANARY"}}`)
	p := agenttest.Proxied(claude.Preset, "claude -p")
	testkit.Equal(t, agenttest.Applied(p),
		`claude --settings {"env":{"ANTHROPIC_BASE_URL":"http://us"}} -p`)
	testkit.Has(t, p.Summary(), "(a proxy to a)")
	testkit.Lacks(t, p.Summary(), "CANARY")
	if !p.Headless {
		t.Error("claude -p is taken to wait for a person")
	}
}

func TestItKeepsItsFeaturesBehindAProxy(t *testing.T) {
	agenttest.SetUp(t, "")
	applied := func() string { return agenttest.Applied(agenttest.Proxied(claude.Preset, "claude")) }
	testkit.Has(t, applied(), "ENABLE_TOOL_SEARCH=true", "FINE_GRAINED_TOOL_STREAMING=1")

	t.Setenv("ENABLE_TOOL_SEARCH", "false")
	testkit.Lacks(t, applied(), "ENABLE_TOOL_SEARCH")
	t.Setenv(presets.AnthropicVariable, "http://gateway") // They were off there already.
	testkit.Equal(t, applied(), "claude ANTHROPIC_BASE_URL=http://us")
}

// withGiven returns the preset when the user has named a proxy to upstream.
func withGiven(t *testing.T, upstream string, auto bool) *presets.Preset {
	route, err := proxy.Parse(presets.AnthropicVariable + "=" + upstream)
	testkit.Must(t, err)
	return presets.Read([]string{"claude"}, presets.Options{
		Agents: []presets.Agent{claude.Preset}, Proxy: auto, Given: []proxy.Route{route},
	})
}

func TestAProxyThatWasNamedIsNotAddedAgain(t *testing.T) {
	agenttest.SetUp(t, "")
	testkit.Equal(t, withGiven(t, "http://a", true).Routes, nil)
}

func TestAProxyThatWasNamedBypassesNoPolicyEither(t *testing.T) {
	agenttest.SetUp(t, "", "home/.claude/remote-settings.json", `{"permissions":{}}`)
	p := withGiven(t, presets.AnthropicServer, false)
	testkit.Equal(t, len(p.Given), 0)
	testkit.Has(t, strings.Join(p.Warnings, ""), "server-managed settings")
}
