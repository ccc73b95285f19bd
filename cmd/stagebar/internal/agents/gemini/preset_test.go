package gemini_test

import (
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/gemini"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
)

const (
	geminiKeyLogin = `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`
	geminiSettings = "home/.gemini/settings.json"
	trusted        = "GEMINI_CLI_TRUST_WORKSPACE=true "
)

func TestAProxyGetsItsOwnServerOrNone(t *testing.T) {
	agenttest.CheckProxies(t, gemini.Preset, map[string]agenttest.ProxyCase{
		"only a key": {Command: "gemini", Env: "GEMINI_API_KEY=k"},
		"Vertex":     {Command: "gemini", Env: "GOOGLE_GENAI_USE_VERTEXAI=true"},
		"a gateway, trusted or not": {
			Command: "gemini", Files: []string{agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=https://b"}, Hosts: "b",
		},
		".env above": {
			Command: "gemini", Env: trusted,
			Files: []string{
				geminiSettings, geminiKeyLogin,
				"home/project/.env", `export GOOGLE_GEMINI_BASE_URL="http://b" # ours`,
			},
			Routes: "GOOGLE_GEMINI_BASE_URL=http://b",
		},
		"nearest .env": {
			Command: "gemini", Env: trusted,
			Files: []string{
				geminiSettings, geminiKeyLogin,
				agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b",
				agenttest.Here + ".gemini/.env", "GOOGLE_GEMINI_BASE_URL=http://c",
			},
			Routes: "GOOGLE_GEMINI_BASE_URL=http://c",
		},
		"variable beats .env": {
			Command: "gemini", Env: "GOOGLE_GEMINI_BASE_URL=http://a",
			Files:  []string{agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b"},
			Routes: "GOOGLE_GEMINI_BASE_URL=http://a",
		},
		"trust unknown": {
			Command: "gemini",
			Files: []string{
				geminiSettings, geminiKeyLogin,
				agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b",
			},
			Warning: "trusts this folder",
		},
		"trust on file": {
			Command: "gemini",
			Files: []string{
				geminiSettings, geminiKeyLogin,
				agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b",
				"home/.gemini/trustedFolders.json", `{"..":"TRUST_FOLDER"}`,
			},
			Routes: "GOOGLE_GEMINI_BASE_URL=http://b",
		},
		"a reference": {
			Command: "gemini", Env: trusted + "H=b",
			Files: []string{
				geminiSettings, geminiKeyLogin,
				agenttest.Here + ".env", "GOOGLE_GEMINI_BASE_URL=http://a/$H",
			},
			Warning: "not an http",
		},
		"sandbox": {
			Command: "gemini -s",
			Files:   []string{geminiSettings, geminiKeyLogin},
			Warning: "sandbox",
		},
	})
}

func TestTelemetryIsTurnedOnUnlessTheUserHasSaid(t *testing.T) {
	agenttest.CheckTelemetry(t, gemini.Preset, map[string]agenttest.TelemetryCase{
		"own collector": {
			Command: "gemini",
			Files:   []string{geminiSettings, `{"telemetry":{"otlpEndpoint":"http://c"}}`},
		},
		"by way of us": {
			Command: "gemini", Env: "GEMINI_TELEMETRY_ENABLED=1 OTEL_EXPORTER_OTLP_ENDPOINT=http://c",
			Files: []string{geminiSettings, `{"telemetry":{"traces":true}}`},
			Added: "GEMINI_TELEMETRY_OTLP_ENDPOINT=http://us",
		},
		"default": {
			Command:   "gemini",
			Added:     "GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_TRACES_ENABLED=true GEMINI_TELEMETRY_LOG_PROMPTS=false",
			OurTraces: true, OurLogs: true,
		},
		"off": {
			Command: "gemini",
			Files:   []string{geminiSettings, `{"telemetry":{"enabled":false}}`},
		},
		"to Google": {
			Command: "gemini",
			Files:   []string{agenttest.Here + ".env", "GEMINI_TELEMETRY_TARGET=gcp"},
		},
		"all chosen": {
			Command: "gemini", Env: "GEMINI_TELEMETRY_ENABLED=1",
			Files: []string{geminiSettings, `{"telemetry":{"traces":false}}`},
		},
	})
}
