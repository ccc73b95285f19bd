package opencode_test

import (
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/opencode"
	"github.com/stagebar/stagebar/internal/testkit"
)

const opencodeUser = "home/.config/opencode/opencode.json"

func TestAProxyGetsItsOwnServerOrNone(t *testing.T) {
	agenttest.CheckProxies(t, opencode.Preset, map[string]agenttest.ProxyCase{
		"catalogue": {Command: "opencode run -m openrouter/x y", Env: "ANTHROPIC_API_KEY=k"},
		"a gateway": {
			Command: "opencode", Hosts: "b",
			Files: []string{opencodeUser, `{"provider":{"own":{"options":{"baseURL":"https://b/v1"}}}}`},
		},
		"remote configuration": {
			Command: "opencode", Env: "OPENAI_BASE_URL=http://a",
			Files:   []string{"home/.local/share/opencode/auth.json", `{"https://org":{"type":"wellknown"}}`},
			Warning: "a login may give openai another server",
		},
		"the variable is left to its children": {
			Command: "opencode run x", Env: "OPENAI_BASE_URL=http://a",
			Routes: "provider.openai.options.baseURL=http://a",
		},
		"files beat the variable": {
			Command: "opencode run x", Env: "ANTHROPIC_BASE_URL=http://a G=http://c",
			Files: []string{
				opencodeUser, `{"provider":{"anthropic":{"options":{"baseURL":"http://b"}},` +
					`"own":{"options":{"baseURL":"http://b"}}}}`,
				"home/project/opencode.jsonc", `{"provider":{"anthropic":{"name":"x"},"own":{"options":{"baseURL":"{env:G}"}}},}`,
				"home/opencode.json", `{"provider":{"above":{"options":{"baseURL":"http://d"}}}}`,
			},
			Routes: "provider.anthropic.options.baseURL=http://b provider.own.options.baseURL=http://c",
		},
		"a file's URL": {
			Command: "opencode", Env: "ANTHROPIC_API_KEY=k",
			Files:   []string{opencodeUser, `{"provider":{"anthropic":{"options":{"baseURL":"{file:u}"}}}}`},
			Warning: "not spelled out",
		},
		"another folder": {
			Command: "opencode ..", Env: "OPENAI_API_KEY=k",
			Warning: "another folder",
		},
	})
}

func TestTelemetryIsTurnedOnUnlessTheUserHasSaid(t *testing.T) {
	agenttest.CheckTelemetry(t, opencode.Preset, map[string]agenttest.TelemetryCase{
		"straight there": {Command: "opencode", Env: "OTEL_EXPORTER_OTLP_ENDPOINT=http://c"},
		"default": {
			Command: "opencode", Env: `OPENCODE_CONFIG_CONTENT={"share":"disabled"}`,
			Added: `OTEL_BSP_SCHEDULE_DELAY=10 ` +
				`OPENCODE_CONFIG_CONTENT={"share":"disabled","experimental":{"openTelemetry":true}}`,
			OurTraces: true, OurLogs: true,
		},
		"all chosen": {
			Command: "opencode", Env: "OTEL_BSP_SCHEDULE_DELAY=9 OTEL_EXPORTER_OTLP_ENDPOINT=http://c",
			Files: []string{opencodeUser, `{"experimental":{"openTelemetry":false}}`},
		},
	})
}

func TestAProxyIsNamedWhereItWillLook(t *testing.T) {
	agenttest.SetUp(t, "", opencodeUser, `{"provider":{"own":{"options":{"baseURL":"http://a"}}}}`)
	p := agenttest.Proxied(opencode.Preset, "opencode run")
	testkit.Equal(t, agenttest.Applied(p),
		`opencode run OPENCODE_CONFIG_CONTENT={"provider":{"own":{"options":{"baseURL":"http://us"}}}}`)
	testkit.Has(t, p.Summary(), "(a proxy to a)")
	testkit.Lacks(t, p.Summary(), "CANARY")
	if !p.Headless {
		t.Error("opencode run is taken to wait for a person")
	}
}
