package presets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

var claude = agent{
	command: "claude", npmPackage: "@anthropic-ai/claude-code", title: "Claude Code",
	headless:  func(args []string) bool { return anyFlag(args, "-p", "--print") != "" },
	telemetry: claudeTelemetry, baseURLs: claudeBaseURL, configure: configureClaude,
	client: nodeClient, prepare: prepareClaude,
}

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

func claudeStateFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home()), ".claude.json")
}

func readClaude(args []string) (s claudeSettings, err error) {
	s.dir = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home(), ".claude"))
	userFiles := []string{claudeStateFile(), filepath.Join(s.dir, "settings.json")}

	var otherFiles []string
	for _, dir := range slices.Backward(append(upward(), mainCheckout()...)) {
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
	otherFiles = append(otherFiles, filepath.Join(managed, "managed-settings.json"), filepath.Join(s.dir, claudePolicyFile))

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
	if err := otlpenv.CheckRedirect(); err != nil {
		return err
	}
	if env.get(telemetry) == "" {
		if name := dormantClaudeVariable(env); name != "" {
			return fmt.Errorf("turning it on would wake your %s; set %s=1 if that is meant", name, telemetry)
		}
	}
	// It leaves prompts out unless OTEL_LOG_USER_PROMPTS asks for them.
	p.OurLogs = p.setVariable(env, telemetry, "1")
	p.OurTraces = p.setVariable(env, spans, "1") || p.OurLogs
	return nil
}

// dormantClaudeVariable returns a variable that does nothing while telemetry is off, and
// would then send logs or metrics to a collector, print them, or write prompts to disk.
func dormantClaudeVariable(env variables) string {
	const rawBodies = "OTEL_LOG_RAW_API_BODIES"
	if strings.HasPrefix(env.get(rawBodies), "file:") {
		return rawBodies
	}
	for _, signal := range []otlpenv.Signal{otlpenv.Traces, otlpenv.Metrics, otlpenv.Logs} {
		exporter := env.get(signal.ExporterVariable())
		endpoint := cmp.Or(env.get(otlpenv.Prefix+strings.ToUpper(string(signal))+"_ENDPOINT"), env.get(otlpenv.Prefix+"ENDPOINT"))
		comesToUs := exporter == "otlp" && (signal == otlpenv.Traces || endpoint == "")
		if exporter != "" && exporter != "none" && !comesToUs {
			return signal.ExporterVariable()
		}
	}
	return ""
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
