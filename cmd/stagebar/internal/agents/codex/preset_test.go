package codex_test

import (
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/codex"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	codexUser  = "home/.codex/config.toml"
	codexLogin = "home/.codex/auth.json"
)

func TestAProxyGetsItsOwnServerOrNone(t *testing.T) {
	agenttest.CheckProxies(t, codex.Preset, map[string]agenttest.ProxyCase{
		"key": {
			Command: "codex exec x", Env: "CODEX_API_KEY=k",
			Routes: "openai_base_url=" + presets.OpenAIServer,
		},
		"key login": {
			Command: "codex",
			Files:   []string{codexLogin, `{"OPENAI_API_KEY":"k","tokens":null}`},
			Routes:  "openai_base_url=" + presets.OpenAIServer,
		},
		"ChatGPT": {
			Command: "codex", Env: "CODEX_API_KEY=k",
			Files:   []string{codexLogin, `{"OPENAI_API_KEY":"k","tokens":{}}`},
			Warning: "ChatGPT login",
		},
		"no login": {Command: "codex exec x", Env: "OPENAI_API_KEY=k", Warning: "not logged in"},
		"keyring": {
			Command: "codex",
			Files: []string{
				codexUser, `cli_auth_credentials_store = "auto"`,
				codexLogin, `{"auth_mode":"apikey"}`,
			},
			Warning: "keyring",
		},
		"file": {
			Command: "codex", Env: "OPENAI_BASE_URL=http://a",
			Files:  []string{codexUser, `openai_base_url = "http://b"`},
			Routes: "openai_base_url=http://b",
		},
		"flag": {
			Command: "codex exec -c openai_base_url=http://c x",
			Files:   []string{codexUser, `openai_base_url = "http://b"`},
			Routes:  "openai_base_url=http://c",
		},
		"profile": {
			Command: "codex -p work",
			Files: []string{
				codexUser, "[model_providers.w]\nbase_url = 'http://w'",
				"home/.codex/work.config.toml", `model_provider = "w"`,
			},
			Routes: "model_providers.w.base_url=http://w",
		},
		"old profile": {
			Command: "codex exec", Env: "CODEX_API_KEY=k",
			Files:   []string{codexUser, "profile = 'a'\n[profiles.a]\nmodel_provider = 'w'"},
			Warning: "may or may not",
		},
		"project": {
			Command: "codex exec", Env: "CODEX_API_KEY=k",
			Files:   []string{"home/project/.codex/config.toml", `openai_base_url = "http://b"`},
			Warning: "may or may not",
		},
		".env": {
			Command: "codex exec", Env: "CODEX_API_KEY=k",
			Files:   []string{"home/.codex/.env", "OPENAI_BASE_URL=http://b"},
			Warning: "only some versions",
		},
		"a password": {
			Command: "codex",
			Files:   []string{codexUser, `openai_base_url = "http://u:CANARY@b"`},
			Warning: "command line",
		},
		"a profile named review": {
			Command: "codex --profile review", Env: "CODEX_API_KEY=k",
			Files:   []string{codexLogin, `{"tokens":{}}`},
			Warning: "ChatGPT login",
		},
		"flags before exec": {
			Command: "codex --search -m e -c a=1 exec", Env: "CODEX_API_KEY=k",
			Routes: "openai_base_url=" + presets.OpenAIServer,
		},
		"a project's provider": {
			Command: "codex exec", Env: "CODEX_API_KEY=k",
			Files:  []string{"home/project/.codex/config.toml", `model_provider = "x"`},
			Routes: "openai_base_url=" + presets.OpenAIServer,
		},
		"Azure as OpenAI": {
			Command: "codex",
			Files:   []string{codexUser, `openai_base_url = "https://a.openai.azure.invalid"`},
			Warning: "on Azure",
		},
		"local": {Command: "codex exec --oss", Env: "CODEX_API_KEY=k", Warning: "--oss"},
	})
}

func TestTelemetryIsTurnedOnUnlessTheUserHasSaid(t *testing.T) {
	agenttest.CheckTelemetry(t, codex.Preset, map[string]agenttest.TelemetryCase{
		"default": {
			Command:   "codex exec -c a=1 x",
			Args:      `exec -c a=1 -c otel.trace_exporter={otlp-http={endpoint="http://us/v1/traces",protocol="binary"}} x`,
			OurTraces: true,
		},
		"own exporter": {
			Command: "codex",
			Files:   []string{codexUser, "[otel.trace_exporter.otlp-grpc]\nendpoint = 'http://c'"},
		},
	})
}

func TestAProxyIsNamedWhereItWillLook(t *testing.T) {
	agenttest.SetUp(t, "", codexUser, `openai_base_url = "http://a"`)
	p := agenttest.Proxied(codex.Preset, "codex exec")
	testkit.Equal(t, agenttest.Applied(p),
		`codex -c openai_base_url="http://us" exec`)
	testkit.Has(t, p.Summary(), "(a proxy to a)")
	testkit.Lacks(t, p.Summary(), "CANARY")
	if !p.Headless {
		t.Error("codex exec is taken to wait for a person")
	}
}

func TestItStillKnowsAzureBehindAProxy(t *testing.T) {
	agenttest.SetUp(t, "", codexUser,
		"model_provider = 'az'\n[model_providers.az]\nname = 'Ours'\nbase_url = 'https://a.openai.azure.invalid/v1'")
	testkit.Has(t, agenttest.Applied(agenttest.Proxied(codex.Preset, "codex exec")), `-c model_providers.az.name="Azure"`)
}
