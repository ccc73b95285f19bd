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
		"its own server": {Command: "claude"},
		"a team with a policy": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=https://api.anthropic.com",
			Files: []string{"home/.claude/remote-settings.json", `{"permissions":{}}`},
		},
		"a gateway": {Command: "claude", Env: "ANTHROPIC_BASE_URL=https://a/CANARY", Hosts: "a"},
		"a project's gateway": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=http://a",
			Files: []string{"home/project/.claude/settings.json", `{"env":{"ANTHROPIC_BASE_URL":"https://b"}}`},
			Hosts: "b",
		},
		"Bedrock's": {Command: "claude", Env: "ANTHROPIC_BEDROCK_BASE_URL=https://a", Hosts: "a"},
		"one in NO_PROXY": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=https://a.b NO_PROXY=.b", Routes: "ANTHROPIC_BASE_URL=https://a.b",
		},
		"one with any certificate": {
			Command: "claude", Env: "ANTHROPIC_BASE_URL=https://a NODE_TLS_REJECT_UNAUTHORIZED=0",
			Routes: "ANTHROPIC_BASE_URL=https://a",
		},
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
		"HTTP proxy": {
			Command: "claude",
			Files:   []string{claudeUser, `{"env":{"https_proxy":"http://b"}}`},
			Warning: "https_proxy",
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
	testkit.Equal(t, agenttest.Applied(agenttest.Proxied(claude.Preset, "claude")), "claude")

	applied := func(upstream string) string { return agenttest.Applied(withGiven(t, upstream, false)) }
	testkit.Has(t, applied(ownServer), "ENABLE_TOOL_SEARCH=true", "FINE_GRAINED_TOOL_STREAMING=1")
	testkit.Equal(t, applied("http://gateway"), "claude") // They were off there already.
	t.Setenv("ENABLE_TOOL_SEARCH", "false")
	testkit.Lacks(t, applied(ownServer), "ENABLE_TOOL_SEARCH")
}

const ownServer = "https://api.anthropic.com"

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
	p := withGiven(t, ownServer, false)
	testkit.Equal(t, len(p.Given), 0)
	testkit.Has(t, strings.Join(p.Warnings, ""), "server-managed settings")
}
