package presets

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/testkit"
)

// setUp makes a machine with nothing but these files and variables, and works in
// home/project/sub. Files are pairs of a path and a content.
func setUp(t *testing.T, env string, files ...string) {
	root := testkit.Write(t, t.TempDir(), append(files, "home/project/.git/HEAD", "", "home/project/sub/file", "")...)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "" {
			t.Setenv(name, "") // so that it is put back
			testkit.Must(t, os.Unsetenv(name))
		}
	}
	for pair := range strings.FieldsSeq("HOME=ROOT/home USERPROFILE=ROOT/home " + env) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, "ROOT", root), "=")
		t.Setenv(name, value)
	}
	t.Chdir(filepath.Join(root, "home", "project", "sub"))
	systemRoot = root
}

const (
	geminiKeyLogin = `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`
	geminiSettings = "home/.gemini/settings.json"
	trusted        = "GEMINI_CLI_TRUST_WORKSPACE=true "
	claudeUser     = "home/.claude/settings.json"
	codexUser      = "home/.codex/config.toml"
	codexLogin     = "home/.codex/auth.json"
	opencodeUser   = "home/.config/opencode/opencode.json"
	here           = "home/project/sub/"
)

// Nothing here connects: the test is of which server a proxy would be given.
func TestAProxyGetsTheAgentsOwnServerOrNone(t *testing.T) {
	for name, c := range map[string]struct {
		command, env string
		files        []string
		routes       string
		warning      string
	}{
		"unknown: set":    {"agent", "OPENAI_BASE_URL=http://a/v1 OPENAI_API_KEY=k", nil, "OPENAI_BASE_URL=http://a/v1", ""},
		"unknown: unset":  {"agent", "OPENAI_API_KEY=k", []string{here + ".env", "OPENAI_BASE_URL=http://a"}, "", "--proxy VAR=URL"},
		"unknown: no URL": {"agent", "OLLAMA_HOST=0.0.0.0 GROQ_BASE_URL=http://a", nil, "GROQ_BASE_URL=http://a", "OLLAMA_HOST is not"},

		"claude: default":  {"claude", "", nil, "ANTHROPIC_BASE_URL=" + anthropicServer, ""},
		"claude: variable": {"npx -y @anthropic-ai/claude-code@2", "ANTHROPIC_BASE_URL=http://a", nil, "ANTHROPIC_BASE_URL=http://a", ""},
		"claude: settings beat the variable": {"claude", "ANTHROPIC_BASE_URL=http://a",
			[]string{claudeUser, "\ufeff" + `{"env":{"ANTHROPIC_BASE_URL":"http://b","N":1}}`}, "ANTHROPIC_BASE_URL=http://b", ""},
		"claude: another folder":   {"claude", "CLAUDE_CONFIG_DIR=ROOT/c", []string{"c/.claude.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`}, "ANTHROPIC_BASE_URL=http://b", ""},
		"claude: project":          {"claude", "", []string{"home/project/.claude/settings.local.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`}, "", "a project's"},
		"claude: flag":             {`claude --settings={"env":{"ANTHROPIC_BASE_URL":"http://b"}}`, "", nil, "", "command line's"},
		"claude: sources":          {"claude --setting-sources project", "", []string{claudeUser, `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`}, "", "--setting-sources"},
		"claude: Bedrock":          {"claude", "", []string{claudeUser, `{"env":{"CLAUDE_CODE_USE_BEDROCK":1}}`}, "", "CLAUDE_CODE_USE_BEDROCK"},
		"claude: gateway login":    {"claude", "", []string{"home/.claude/.credentials.json", `{"enterpriseGateway":{}}`}, "", "gateway"},
		"claude: profile":          {"claude", "ANTHROPIC_PROFILE=work", nil, "", "profile"},
		"claude: .env":             {"claude", "", []string{here + ".env", "ANTHROPIC_BASE_URL=http://b"}, "", ".env has"},
		"claude: HTTP proxy":       {"claude", "", []string{claudeUser, `{"env":{"https_proxy":"http://b"}}`}, "", "https_proxy"},
		"claude: a package's .env": {"claude", "", []string{here + "apps/api/.env", "ANTHROPIC_BASE_URL=http://b"}, "", "its programs may read"},
		"claude: worktree": {"claude", "", []string{here + ".git", "gitdir: ../../../main/.git/worktrees/w\n", "main/.git/worktrees/w/commondir", "../..\n",
			"main/.claude/settings.local.json", `{"env":{"ANTHROPIC_BASE_URL":"http://b"}}`}, "", "a project's"},
		"claude: a policy":         {"claude", "", []string{"home/.claude/remote-settings.json", `{"permissions":{}}`}, "", "server-managed"},
		"claude: no policy":        {"claude", "", []string{"home/.claude/remote-settings.json", `{}`}, "ANTHROPIC_BASE_URL=" + anthropicServer, ""},
		"claude: a team":           {"claude", "", []string{"home/.claude/.credentials.json", `{"claudeAiOauth":{"subscriptionType":"team"}}`}, "", "server-managed"},
		"claude: a team's gateway": {"claude", "ANTHROPIC_BASE_URL=http://a", []string{"home/.claude/remote-settings.json", `{"a":1}`}, "ANTHROPIC_BASE_URL=http://a", ""},
		"claude: damaged":          {"claude", "", []string{claudeUser, `{"env": CANARY`}, "", "cannot be read"},

		"codex: key":                    {"codex exec x", "CODEX_API_KEY=k", nil, "openai_base_url=" + openAIServer, ""},
		"codex: key login":              {"codex", "", []string{codexLogin, `{"OPENAI_API_KEY":"k","tokens":null}`}, "openai_base_url=" + openAIServer, ""},
		"codex: ChatGPT":                {"codex", "CODEX_API_KEY=k", []string{codexLogin, `{"OPENAI_API_KEY":"k","tokens":{}}`}, "", "ChatGPT login"},
		"codex: no login":               {"codex exec x", "OPENAI_API_KEY=k", nil, "", "not logged in"},
		"codex: keyring":                {"codex", "", []string{codexUser, `cli_auth_credentials_store = "auto"`, codexLogin, `{"auth_mode":"apikey"}`}, "", "keyring"},
		"codex: file":                   {"codex", "OPENAI_BASE_URL=http://a", []string{codexUser, `openai_base_url = "http://b"`}, "openai_base_url=http://b", ""},
		"codex: flag":                   {"codex exec -c openai_base_url=http://c x", "", []string{codexUser, `openai_base_url = "http://b"`}, "openai_base_url=http://c", ""},
		"codex: profile":                {"codex -p work", "", []string{codexUser, "[model_providers.w]\nbase_url = 'http://w'", "home/.codex/work.config.toml", `model_provider = "w"`}, "model_providers.w.base_url=http://w", ""},
		"codex: old profile":            {"codex exec", "CODEX_API_KEY=k", []string{codexUser, "profile = 'a'\n[profiles.a]\nmodel_provider = 'w'"}, "", "may or may not"},
		"codex: project":                {"codex exec", "CODEX_API_KEY=k", []string{"home/project/.codex/config.toml", `openai_base_url = "http://b"`}, "", "may or may not"},
		"codex: .env":                   {"codex exec", "CODEX_API_KEY=k", []string{"home/.codex/.env", "OPENAI_BASE_URL=http://b"}, "", "only some versions"},
		"codex: a password":             {"codex", "", []string{codexUser, `openai_base_url = "http://u:CANARY@b"`}, "", "command line"},
		"codex: a profile named review": {"codex --profile review", "CODEX_API_KEY=k", []string{codexLogin, `{"tokens":{}}`}, "", "ChatGPT login"},
		"codex: flags before exec":      {"codex --search -m e -c a=1 exec", "CODEX_API_KEY=k", nil, "openai_base_url=" + openAIServer, ""},
		"codex: a project's provider":   {"codex exec", "CODEX_API_KEY=k", []string{"home/project/.codex/config.toml", `model_provider = "x"`}, "openai_base_url=" + openAIServer, ""},
		"codex: Azure as OpenAI":        {"codex", "", []string{codexUser, `openai_base_url = "https://a.openai.azure.invalid"`}, "", "on Azure"},
		"codex: local":                  {"codex exec --oss", "CODEX_API_KEY=k", nil, "", "--oss"},

		"gemini: key":                 {"gemini", "", []string{geminiSettings, geminiKeyLogin}, "GOOGLE_GEMINI_BASE_URL=https://generativelanguage.googleapis.com", ""},
		"gemini: Google login":        {"gemini", "GOOGLE_GEMINI_BASE_URL=http://a", []string{geminiSettings, "// mine\n" + `{"security":{"auth":{"selectedType":"oauth-personal"}}}`}, "CODE_ASSIST_ENDPOINT=https://cloudcode-pa.googleapis.com", ""},
		"gemini: .env above":          {"gemini", trusted, []string{geminiSettings, geminiKeyLogin, "home/project/.env", `export GOOGLE_GEMINI_BASE_URL="http://b" # ours`}, "GOOGLE_GEMINI_BASE_URL=http://b", ""},
		"gemini: nearest .env":        {"gemini", trusted, []string{geminiSettings, geminiKeyLogin, here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b", here + ".gemini/.env", "GOOGLE_GEMINI_BASE_URL=http://c"}, "GOOGLE_GEMINI_BASE_URL=http://c", ""},
		"gemini: variable beats .env": {"gemini", "GOOGLE_GEMINI_BASE_URL=http://a", []string{here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b"}, "GOOGLE_GEMINI_BASE_URL=http://a", ""},
		"gemini: trust unknown":       {"gemini", "", []string{geminiSettings, geminiKeyLogin, here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b"}, "", "trusts this folder"},
		"gemini: trust on file":       {"gemini", "", []string{geminiSettings, geminiKeyLogin, here + ".env", "GOOGLE_GEMINI_BASE_URL=http://b", "home/.gemini/trustedFolders.json", `{"..":"TRUST_FOLDER"}`}, "GOOGLE_GEMINI_BASE_URL=http://b", ""},
		"gemini: a reference":         {"gemini", trusted + "H=b", []string{geminiSettings, geminiKeyLogin, here + ".env", "GOOGLE_GEMINI_BASE_URL=http://a/$H"}, "", "not an http"},
		"gemini: no login chosen":     {"gemini", "GEMINI_API_KEY=k", nil, "", "would choose one"},
		"gemini: Vertex":              {"gemini", "GOOGLE_GENAI_USE_VERTEXAI=true", nil, "", "region"},
		"gemini: sandbox":             {"gemini -s", "", []string{geminiSettings, geminiKeyLogin}, "", "sandbox"},

		"opencode: key": {"opencode run x", "ANTHROPIC_API_KEY=k", nil, "provider.anthropic.options.baseURL=" + anthropicServer + "/v1", ""},
		"opencode: the variable is left to its children": {"opencode run x", "OPENAI_BASE_URL=http://a", nil, "provider.openai.options.baseURL=http://a", ""},
		"opencode: remote configuration":                 {"opencode", "OPENAI_API_KEY=k", []string{"home/.local/share/opencode/auth.json", `{"https://org":{"type":"wellknown"}}`}, "", "organisation's"},
		"opencode: files beat the variable": {"opencode run x", "ANTHROPIC_BASE_URL=http://a G=http://c", []string{
			opencodeUser, `{"provider":{"anthropic":{"options":{"baseURL":"http://b"}},"own":{"options":{"baseURL":"http://b"}}}}`,
			"home/project/opencode.jsonc", `{"provider":{"anthropic":{"name":"x"},"own":{"options":{"baseURL":"{env:G}"}}},}`,
			"home/opencode.json", `{"provider":{"above":{"options":{"baseURL":"http://d"}}}}`,
		}, "provider.anthropic.options.baseURL=http://b provider.own.options.baseURL=http://c", ""},
		"opencode: a file's URL":   {"opencode", "ANTHROPIC_API_KEY=k", []string{opencodeUser, `{"provider":{"anthropic":{"options":{"baseURL":"{file:u}"}}}}`}, "", "not spelled out"},
		"opencode: login":          {"opencode", "", []string{"home/.local/share/opencode/auth.json", `{"openai":{"type":"oauth"}}`}, "", "server of its own"},
		"opencode: .env":           {"opencode", "OPENAI_API_KEY=k", []string{here + ".env", "OPENAI_BASE_URL=http://b"}, "", ".env has"},
		"opencode: catalogue":      {"opencode run -m openrouter/x y", "", nil, "", "provider openrouter"},
		"opencode: another folder": {"opencode ..", "OPENAI_API_KEY=k", nil, "", "another folder"},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, c.env, c.files...)
			p := Read(strings.Fields(c.command), Options{Proxy: true})
			var routes []string
			for _, route := range p.Routes {
				routes = append(routes, route.Variable+"="+route.Upstream.String())
			}
			warnings := strings.Join(p.Warnings, "\n")
			testkit.Equal(t, strings.Join(routes, " "), c.routes)
			testkit.Equal(t, warnings == "", c.warning == "")
			testkit.Has(t, warnings, c.warning)
			testkit.Lacks(t, warnings, "CANARY")
		})
	}
}

func TestTelemetryIsTurnedOnUnlessTheUserHasSaid(t *testing.T) {
	for name, c := range map[string]struct {
		command, env       string
		files              []string
		args, added        string
		ourTraces, ourLogs bool
	}{
		"unknown":                  {"agent x", "", nil, "x", "", false, false},
		"claude":                   {"claude", "", nil, "", "CLAUDE_CODE_ENABLE_TELEMETRY=1 CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1", true, true},
		"claude: logs are on":      {"claude", "CLAUDE_CODE_ENABLE_TELEMETRY=1", nil, "", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1", true, false},
		"claude: off":              {"claude", "CLAUDE_CODE_ENABLE_TELEMETRY=0", nil, "", "", false, false},
		"claude: own collector":    {"claude", "", []string{claudeUser, `{"env":{"OTEL_EXPORTER_OTLP_ENDPOINT":"http://c"}}`}, "", "", false, false},
		"claude: no exporter":      {"claude", "OTEL_TRACES_EXPORTER=none", nil, "", "", false, false},
		"claude: straight there":   {"claude", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://c", nil, "", "", false, false},
		"claude: dormant logs":     {"claude", "OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_ENDPOINT=http://c", nil, "", "", false, false},
		"claude: dormant console":  {"claude", "", []string{claudeUser, `{"env":{"OTEL_METRICS_EXPORTER":"console"}}`}, "", "", false, false},
		"claude: dormant bodies":   {"claude", "OTEL_LOG_RAW_API_BODIES=file:/b", nil, "", "", false, false},
		"gemini: own collector":    {"gemini", "", []string{geminiSettings, `{"telemetry":{"otlpEndpoint":"http://c"}}`}, "", "", false, false},
		"gemini: by way of us":     {"gemini", "GEMINI_TELEMETRY_ENABLED=1 OTEL_EXPORTER_OTLP_ENDPOINT=http://c", []string{geminiSettings, `{"telemetry":{"traces":true}}`}, "", "GEMINI_TELEMETRY_OTLP_ENDPOINT=http://us", false, false},
		"opencode: straight there": {"opencode", "OTEL_EXPORTER_OTLP_ENDPOINT=http://c", nil, "", "", false, false},
		"codex": {"codex exec -c a=1 x", "", nil,
			`exec -c a=1 -c otel.trace_exporter={otlp-http={endpoint="http://us/v1/traces",protocol="binary"}} x`, "", true, false},
		"codex: own exporter": {"codex", "", []string{codexUser, "[otel.trace_exporter.otlp-grpc]\nendpoint = 'http://c'"}, "", "", false, false},
		"gemini":              {"gemini", "", nil, "", "GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_TRACES_ENABLED=true GEMINI_TELEMETRY_LOG_PROMPTS=false", true, true},
		"gemini: off":         {"gemini", "", []string{geminiSettings, `{"telemetry":{"enabled":false}}`}, "", "", false, false},
		"gemini: to Google":   {"gemini", "", []string{here + ".env", "GEMINI_TELEMETRY_TARGET=gcp"}, "", "", false, false},
		"gemini: all chosen":  {"gemini", "GEMINI_TELEMETRY_ENABLED=1", []string{geminiSettings, `{"telemetry":{"traces":false}}`}, "", "", false, false},
		"opencode": {"opencode", `OPENCODE_CONFIG_CONTENT={"share":"disabled"}`, nil, "",
			`OTEL_BSP_SCHEDULE_DELAY=10 OPENCODE_CONFIG_CONTENT={"share":"disabled","experimental":{"openTelemetry":true}}`, true, true},
		"opencode: all chosen": {"opencode", "OTEL_BSP_SCHEDULE_DELAY=9 OTEL_EXPORTER_OTLP_ENDPOINT=http://c",
			[]string{opencodeUser, `{"experimental":{"openTelemetry":false}}`}, "", "", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, c.env, c.files...)
			p := Read(strings.Fields(c.command), Options{Telemetry: true})
			commandLine, added := p.Apply("http://us", nil)
			testkit.Equal(t, []any{strings.Join(commandLine[1:], " "), strings.Join(added, " "), p.OurTraces, p.OurLogs},
				[]any{c.args, c.added, c.ourTraces, c.ourLogs})
			testkit.Equal(t, p.Summary() == "", c.added == "" && !p.OurTraces)
		})
	}
}

func TestAProxyIsNamedWhereItsAgentWillLook(t *testing.T) {
	setUp(t, "", claudeUser, `{"env":{"ANTHROPIC_BASE_URL":"http://a/CANARY"}}`, codexUser, `openai_base_url = "http://a"`,
		opencodeUser, `{"provider":{"own":{"options":{"baseURL":"http://a"}}}}`)
	for command, want := range map[string]string{
		"claude -p":    `claude --settings {"env":{"ANTHROPIC_BASE_URL":"http://us"}} -p`,
		"codex exec":   `codex -c openai_base_url="http://us" exec`,
		"opencode run": `opencode run OPENCODE_CONFIG_CONTENT={"provider":{"own":{"options":{"baseURL":"http://us"}}}}`,
	} {
		p := Read(strings.Fields(command), Options{Proxy: true})
		commandLine, added := p.Apply("", []string{"http://us"})
		testkit.Equal(t, []any{strings.Join(append(commandLine, added...), " "), p.Headless}, []any{want, true})
		testkit.Has(t, p.Summary(), "(a proxy to a)")
		testkit.Lacks(t, p.Summary(), "CANARY")
	}
	given := []proxy.Route{{Variable: "ANTHROPIC_BASE_URL", Upstream: &url.URL{Host: "a"}}}
	testkit.Equal(t, Read([]string{"claude"}, Options{Proxy: true, Given: given}).Routes, nil)
}

// added returns what a preset adds to a command, with its proxy at http://us.
func added(command string, options Options) string {
	p := Read(strings.Fields(command), options)
	commandLine, env := p.Apply("", []string{"http://us"})
	return strings.Join(append(commandLine, env...), " ")
}

func TestAnAgentStaysItselfBehindAProxy(t *testing.T) {
	setUp(t, "", codexUser, "model_provider = 'az'\n[model_providers.az]\nname = 'Ours'\nbase_url = 'https://a.openai.azure.invalid/v1'")
	testkit.Has(t, added("codex exec", Options{Proxy: true}), `-c model_providers.az.name="Azure"`)
	testkit.Has(t, added("claude", Options{Proxy: true}), "ENABLE_TOOL_SEARCH=true", "FINE_GRAINED_TOOL_STREAMING=1")

	t.Setenv("ENABLE_TOOL_SEARCH", "false")
	testkit.Lacks(t, added("claude", Options{Proxy: true}), "ENABLE_TOOL_SEARCH")
	t.Setenv(anthropicVariable, "http://gateway") // They were off there already.
	testkit.Equal(t, added("claude", Options{Proxy: true}), "claude ANTHROPIC_BASE_URL=http://us")
}

func TestAProxyThatWasNamedBypassesNoPolicyEither(t *testing.T) {
	setUp(t, "", "home/.claude/remote-settings.json", `{"permissions":{}}`)
	route, err := proxy.Parse(anthropicVariable + "=" + anthropicServer)
	testkit.Must(t, err)
	p := Read([]string{"claude"}, Options{Given: []proxy.Route{route}})
	testkit.Equal(t, len(p.Given), 0)
	testkit.Has(t, strings.Join(p.Warnings, ""), "server-managed settings")
}
