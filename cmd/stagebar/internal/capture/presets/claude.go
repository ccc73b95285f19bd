package presets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var claude = agent{
	command: "claude", npmPackage: "@anthropic-ai/claude-code", title: "Claude Code",
	headless:  func(args []string) bool { return anyFlag(args, "-p", "--print") != "" },
	telemetry: claudeTelemetry, baseURLs: claudeBaseURL, configure: configureClaude,
}

const (
	anthropicVariable = "ANTHROPIC_BASE_URL"
	anthropicServer   = "https://api.anthropic.com"
)

// claudeSettings has the "env" of Claude Code's settings files, which beats the real
// environment, by whether we can beat it in turn.
type claudeSettings struct {
	dir string
	// user is from the user's own files, which always apply, and which --settings overrides.
	user variables
	// other is from a project, which applies only once it is trusted, or from the command
	// line or an administrator, which we cannot override.
	other   variables
	gateway bool // the login is to a company's gateway
}

type claudeFile struct {
	Env                  map[string]json.RawMessage // Numbers and booleans occur too.
	ForceLoginGatewayURL string
}

func readClaude(args []string) (s claudeSettings, err error) {
	s.dir = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home(), ".claude"))
	userFiles := []string{filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home()), ".claude.json"), filepath.Join(s.dir, "settings.json")}

	var otherFiles []string
	for _, dir := range slices.Backward(upward()) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			if path := filepath.Join(dir, ".claude", name); !sameFile(path, userFiles[1]) {
				otherFiles = append(otherFiles, path)
			}
		}
	}
	var user, other claudeFile
	flags, _ := flagValues(args, "--settings")
	for _, flag := range flags {
		if !strings.HasPrefix(strings.TrimSpace(flag), "{") {
			otherFiles = append(otherFiles, flag)
		} else if fromJSON([]byte(flag), &other) != nil {
			return s, unreadable("--settings")
		}
	}
	managed := systemFolder("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	dropIns, _ := filepath.Glob(filepath.Join(managed, "managed-settings.d", "*.json")) // The pattern is valid.
	otherFiles = append(otherFiles, filepath.Join(managed, "managed-settings.json"), filepath.Join(s.dir, "remote-settings.json"))

	for _, path := range userFiles {
		err = cmp.Or(err, load(path, fromJSON, &user))
	}
	for _, path := range append(otherFiles, dropIns...) {
		err = cmp.Or(err, load(path, fromJSON, &other))
	}
	s.user, s.other, s.gateway = user.variables(), other.variables(), other.ForceLoginGatewayURL != ""
	return s, err
}

func (f claudeFile) variables() variables {
	env := variables{}
	for name, value := range f.Env {
		env[name] = gjson.ParseBytes(value).String()
	}
	return env
}

func (s claudeSettings) all() variables {
	env := maps.Clone(s.user)
	maps.Copy(env, s.other)
	return env
}

func claudeTelemetry(p *Preset) error {
	settings, err := readClaude(p.args)
	if err != nil {
		return err
	}
	env := settings.all()
	// Spans that we turned on would go straight there, uncleaned.
	for _, name := range []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER"} {
		if env[name] != "" {
			return fmt.Errorf("its settings have their own %s", name)
		}
	}
	const telemetry, spans = "CLAUDE_CODE_ENABLE_TELEMETRY", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA"
	for _, name := range []string{telemetry, spans} {
		if value := cmp.Or(env[name], os.Getenv(name)); value != "" && !isTrue(value) {
			return fmt.Errorf("%s turns it off", name)
		}
	}
	ownLogs := env["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"] != "" || env["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"] != ""
	if ownLogs && env.get(telemetry) == "" {
		return errors.New("its settings have an endpoint of their own, to which it would begin to send")
	}
	// It leaves prompts out unless OTEL_LOG_USER_PROMPTS asks for them.
	p.OurLogs = p.setVariable(env, telemetry, "1")
	p.OurTraces = p.setVariable(env, spans, "1") || p.OurLogs
	return nil
}

// claudeDetours send Claude Code's calls elsewhere than to ANTHROPIC_BASE_URL.
var claudeDetours = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

func claudeBaseURL(p *Preset) error {
	settings, err := readClaude(p.args)
	if err != nil {
		return err
	}
	env := settings.all()
	for _, name := range claudeDetours {
		if isTrue(settings.user[name]) || isTrue(settings.other[name]) || isTrue(os.Getenv(name)) {
			return fmt.Errorf("%s sends its calls to another provider", name)
		}
	}
	for _, name := range []string{"ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_CLIENT_CERT"} {
		if cmp.Or(env[name], os.Getenv(name)) != "" {
			return fmt.Errorf("it connects with %s, which the proxy does not", name)
		}
	}
	if err := env.checkForwardProxy(); err != nil {
		return err
	}
	if _, set := settings.other[anthropicVariable]; set {
		return errors.New("a project's, an administrator's or the command line's settings have their own " + anthropicVariable)
	}

	upstream, inSettings := settings.user[anthropicVariable]
	if !inSettings {
		upstream = os.Getenv(anthropicVariable)
	} else if flag := anyFlag(p.args, "--settings", "--setting-sources", "--bare", "--safe-mode"); flag != "" {
		return fmt.Errorf("its settings have %s, and %s changes which settings apply", anthropicVariable, flag)
	}
	if upstream == "" {
		upstream = anthropicServer
		if err := cmp.Or(settings.checkLogin(), checkBunDotenv(anthropicVariable)); err != nil {
			return err
		}
	}
	if inSettings {
		return p.proxyFlag(anthropicVariable, upstream)
	}
	return p.proxyVariable(anthropicVariable, upstream)
}

// checkLogin fails if the login may have a server of its own. A key, and a Claude account, have none.
func (s claudeSettings) checkLogin() error {
	env := s.all()
	var login struct{ EnterpriseGateway *struct{} }
	if err := load(filepath.Join(s.dir, ".credentials.json"), fromJSON, &login); err != nil {
		return err
	}
	if s.gateway || login.EnterpriseGateway != nil || env.get("CLAUDE_CODE_CUSTOM_OAUTH_URL") != "" {
		return errors.New("its login is to a gateway")
	}
	profiles := cmp.Or(env.get("ANTHROPIC_CONFIG_DIR"), filepath.Join(configHome(), "anthropic"))
	if env.get("ANTHROPIC_PROFILE") != "" || exists(filepath.Join(profiles, "configs")) {
		return errors.New("an Anthropic profile may name another server; set " + anthropicVariable + " to the one that is meant")
	}
	return nil
}

func configHome() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home(), ".config"))
}

func configureClaude(args []string, settings []setting) (newArgs, env []string) {
	added := variables{}
	for _, s := range settings {
		added[s.name] = s.value
	}
	text, _ := json.Marshal(map[string]variables{"env": added}) // Strings always encode.
	return append([]string{"--settings", string(text)}, args...), nil
}
