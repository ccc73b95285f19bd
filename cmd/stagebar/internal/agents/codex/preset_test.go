package codex_test

import (
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/codex"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	codexUser  = "home/.codex/config.toml"
	codexLogin = "home/.codex/auth.json"
)

func TestAProxyGetsItsOwnServerOrNone(t *testing.T) {
	agenttest.CheckProxies(t, codex.Preset, map[string]agenttest.ProxyCase{
		"ChatGPT": {Command: "codex", Files: []string{codexLogin, `{"tokens":{}}`}},
		"Azure": {
			Command: "codex",
			Files:   []string{codexUser, "model_provider = 'az'\n[model_providers.az]\nbase_url = 'https://a.azure.invalid/v1'"},
			Hosts:   "a.azure.invalid",
		},
		"Azure in NO_PROXY": {
			Command: "codex", Env: "NO_PROXY=.invalid",
			Files:   []string{codexUser, `openai_base_url = "https://a.azure.invalid"`},
			Warning: "NO_PROXY",
		},
		"old profile": {
			Command: "codex exec",
			Files:   []string{codexUser, "openai_base_url = 'http://a'\nprofile = 'a'\n[profiles.a]\nmodel_provider = 'w'"},
			Warning: "may or may not",
		},
		"project": {
			Command: "codex exec",
			Files: []string{
				codexUser, `openai_base_url = "http://a"`,
				"home/project/.codex/config.toml", `openai_base_url = "https://b"`,
			},
			Hosts: "b", Warning: "may or may not",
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
		"a password": {
			Command: "codex",
			Files:   []string{codexUser, `openai_base_url = "http://u:CANARY@b"`},
			Warning: "command line",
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
