package presets

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

var gemini = agent{
	command: "gemini", npmPackage: "@google/gemini-cli", title: "Gemini CLI",
	headless:  func(args []string) bool { return anyFlag(args, "-p", "--prompt") != "" },
	telemetry: geminiTelemetry, baseURLs: geminiBaseURL,
	client: nodeClient, prepare: prepareGemini,
}

// geminiSetup is Gemini CLI's settings, and the variables of the one .env that it loads.
type geminiSetup struct {
	Security struct {
		Auth        struct{ SelectedType string }
		FolderTrust struct{ Enabled *bool }
	}
	Advanced struct {
		IgnoreLocalEnv  bool
		ExcludedEnvVars []string
	}
	Tools     struct{ Sandbox geminiSandbox }
	Telemetry struct {
		Enabled, Traces, LogPrompts   *bool
		Target, Outfile, OTLPEndpoint string
	}
	env variables
}

// geminiSandbox is on or off. In the settings it is a boolean, a command or an object.
type geminiSandbox bool

func (s *geminiSandbox) UnmarshalJSON(data []byte) error {
	text := strings.Join(strings.Fields(string(data)), "")
	*s = geminiSandbox(text != "false" && text != "null" && !strings.Contains(text, `"enabled":false`))
	return nil
}

func geminiHome() string { return cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home()) }

// readGemini returns each setup that may apply. A folder's own settings and .env count
// only if it is trusted, which the user may be asked, or an editor may say.
func readGemini(args []string) ([]geminiSetup, error) {
	untrusted, err := readGeminiSetup(args, false)
	if err != nil || os.Getenv("GEMINI_RESTRICTED_MODE") == "true" || os.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "false" {
		return []geminiSetup{untrusted}, err
	}
	trusted, err := readGeminiSetup(args, true)
	if untrusted.trustsThisFolder() {
		return []geminiSetup{trusted}, err
	}
	return []geminiSetup{trusted, untrusted}, err
}

func readGeminiSetup(args []string, trusted bool) (s geminiSetup, err error) {
	system := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(
		systemFolder("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`), "settings.json"))
	files := []string{
		cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json")),
		filepath.Join(geminiHome(), ".gemini", "settings.json"),
	}
	if trusted {
		files = append(files, filepath.Join(".gemini", "settings.json"))
	}
	var excluded []string // Its files add to this list, and do not replace it.
	for _, path := range append(files, system) {
		err = cmp.Or(err, load(path, fromJSON, &s))
		excluded = append(excluded, s.Advanced.ExcludedEnvVars...)
	}
	// An untrusted folder's .env gives it only a key and a project.
	if !trusted {
		return s, err
	}
	path := findGeminiDotenv(s.Advanced.IgnoreLocalEnv || anyFlag(args, "--ignore-env") != "")
	err = cmp.Or(err, load(path, fromDotenv, &s.env))
	if !strings.Contains(path, ".gemini") {
		for _, name := range excluded {
			delete(s.env, name)
		}
	}
	return s, err
}

// findGeminiDotenv returns the nearest .env, or "". The search ends there, whatever that holds.
func findGeminiDotenv(ignoreLocal bool) string {
	for _, dir := range append(upward(), geminiHome()) {
		if path := filepath.Join(dir, ".gemini", ".env"); exists(path) {
			return path
		}
		if path := filepath.Join(dir, ".env"); exists(path) && (!ignoreLocal || dir == geminiHome()) {
			return path
		}
	}
	return ""
}

// trustsThisFolder reports whether the working directory is trusted for certain.
func (s geminiSetup) trustsThisFolder() bool {
	asks := s.Security.FolderTrust.Enabled == nil || *s.Security.FolderTrust.Enabled
	if !asks || os.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" {
		return true
	}
	var rules map[string]string
	path := cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(geminiHome(), ".gemini", "trustedFolders.json"))
	if os.Getenv("GEMINI_CLI_IDE_SERVER_PORT") != "" || load(path, fromJSON, &rules) != nil {
		return false
	}
	trusted := false
	for folder, level := range rules {
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if slices.ContainsFunc(upward(), func(dir string) bool { return sameFile(dir, folder) }) {
			if level == "DO_NOT_TRUST" {
				return false
			}
			trusted = true
		}
	}
	return trusted
}

func geminiTelemetry(p *Preset) error {
	setups, err := readGemini(p.args)
	if err != nil {
		return err
	}
	const enabled = "GEMINI_TELEMETRY_ENABLED"
	for _, s := range setups {
		switch value := s.env.get(enabled); {
		case value != "" && !isTrue(value), value == "" && s.Telemetry.Enabled != nil && !*s.Telemetry.Enabled:
			return errors.New("you have turned it off")
		case s.hasOwnCollector():
			return errors.New("you have given it a collector or a file of its own")
		}
	}
	s := setups[0]
	p.OurLogs = s.Telemetry.Enabled == nil && p.setVariable(s.env, enabled, "true")
	// Without this its spans have no tool names or tokens.
	p.OurTraces = s.Telemetry.Traces == nil && p.setVariable(s.env, "GEMINI_TELEMETRY_TRACES_ENABLED", "true") || p.OurLogs
	if p.OurTraces && s.Telemetry.LogPrompts == nil {
		p.setVariable(s.env, "GEMINI_TELEMETRY_LOG_PROMPTS", "false")
	}
	// It reads no variable for traces alone, and this one beats the general endpoint.
	if otlpenv.Traces.Get("ENDPOINT") != "" {
		p.setVariable(s.env, geminiEndpoint, receiverURL)
	}
	return nil
}

const geminiEndpoint = "GEMINI_TELEMETRY_OTLP_ENDPOINT"

// hasOwnCollector reports whether its own settings say where its telemetry goes. With
// none named, settings that turn it on mean a collector at the usual port.
func (s geminiSetup) hasOwnCollector() bool {
	t := s.Telemetry
	isOn := t.Enabled != nil && *t.Enabled && os.Getenv(otlpenv.Prefix+"ENDPOINT") == ""
	named := cmp.Or(s.env.get("GEMINI_TELEMETRY_OUTFILE"), t.Outfile, s.env.get(geminiEndpoint), t.OTLPEndpoint, s.env[otlpenv.Prefix+"ENDPOINT"])
	return isOn || named != "" || cmp.Or(s.env.get("GEMINI_TELEMETRY_TARGET"), t.Target, "local") != "local"
}

// prepareGemini sees to it that a collector in its settings is not beaten by our OTEL_EXPORTER_OTLP_ENDPOINT.
func prepareGemini(p *Preset) {
	setups, err := readGemini(p.args)
	p.OwnCollector = err != nil || slices.ContainsFunc(setups, geminiSetup.hasOwnCollector)
}

func geminiBaseURL(p *Preset) error {
	setups, err := readGemini(p.args)
	if err != nil {
		return err
	}
	var name, upstream string
	for i, s := range setups {
		if sandbox := s.env.get("GEMINI_SANDBOX"); bool(s.Tools.Sandbox) || anyFlag(p.args, "-s", "--sandbox") != "" ||
			sandbox != "" && sandbox != "0" && sandbox != "false" {
			return errors.New("it runs in a sandbox, which may not reach this machine's loopback")
		}
		nextName, nextUpstream, err := s.baseURL()
		if i > 0 && (nextName != name || nextUpstream != upstream) {
			return errors.New("its server depends on whether it trusts this folder, and so reads .env and .gemini here")
		}
		if err := cmp.Or(err, s.env.checkForwardProxy()); err != nil {
			return err
		}
		name, upstream = nextName, nextUpstream
	}
	if setups[0].env.get(name) == "" {
		if err := checkDotenvs(name); err != nil {
			return err
		}
	}
	return p.proxyVariable(name, upstream)
}

// baseURL returns the variable that Gemini CLI reads for its kind of login, and the server.
func (s geminiSetup) baseURL() (name, upstream string, err error) {
	const geminiVariable = "GOOGLE_GEMINI_BASE_URL"
	login := s.Security.Auth.SelectedType
	switch {
	case login != "":
	case s.env.get("GOOGLE_GENAI_USE_GCA") == "true":
		login = "oauth-personal"
	case s.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		login = "vertex-ai"
	case s.env.get(geminiVariable) != "":
		login = "gateway"
	default:
		return "", "", fmt.Errorf("no login is chosen in its settings, and setting %s would choose one", geminiVariable)
	}

	switch login {
	case "gemini-api-key", "gateway":
		// With this, its SDK speaks to Vertex AI whatever the login.
		if s.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" && s.env.get(geminiVariable) == "" {
			return "", "", errors.New("GOOGLE_GENAI_USE_VERTEXAI and its chosen login disagree")
		}
		name, upstream = geminiVariable, "https://generativelanguage.googleapis.com"
	case "oauth-personal", "compute-default-credentials", "cloud-shell":
		name, upstream = "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"
	case "vertex-ai":
		name = "GOOGLE_VERTEX_BASE_URL"
		if s.env.get(name) == "" {
			return "", "", fmt.Errorf("with Vertex AI the server depends on the region; set %s to yours", name)
		}
	default:
		return "", "", fmt.Errorf("the kind of login %.40q is not known", login)
	}
	return name, cmp.Or(s.env.get(name), upstream), nil
}
