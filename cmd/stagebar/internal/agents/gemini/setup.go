package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// setup is Gemini CLI's settings, and the variables of the one .env that it loads.
type setup struct {
	Security struct {
		FolderTrust struct{ Enabled *bool }
	}
	Advanced struct {
		IgnoreLocalEnv  bool
		ExcludedEnvVars []string
	}
	Tools     struct{ Sandbox sandboxSetting }
	Telemetry struct {
		Enabled, Traces, LogPrompts   *bool
		Target, Outfile, OTLPEndpoint string
	}
	env presets.Variables
}

// sandboxSetting is on or off. In the settings it is a boolean, a command or an object.
type sandboxSetting bool

func (s *sandboxSetting) UnmarshalJSON(data []byte) error {
	text := strings.Join(strings.Fields(string(data)), "")
	*s = sandboxSetting(text != "false" && text != "null" && !strings.Contains(text, `"enabled":false`))
	return nil
}

func geminiHome() string { return cmp.Or(os.Getenv("GEMINI_CLI_HOME"), conffile.Home()) }

// readSetups returns each setup that may apply. A folder's own settings and .env count
// only if it is trusted, which the user may be asked, or an editor may say.
func readSetups(args []string) ([]setup, error) {
	untrusted, err := readSetup(args, false)
	if err != nil || os.Getenv("GEMINI_RESTRICTED_MODE") == "true" || os.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "false" {
		return []setup{untrusted}, err
	}
	trusted, err := readSetup(args, true)
	if untrusted.trustsThisFolder() {
		return []setup{trusted}, err
	}
	return []setup{trusted, untrusted}, err
}

func readSetup(args []string, trusted bool) (s setup, err error) {
	folder := conffile.SystemFolder(
		"/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`)
	system := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(folder, "settings.json"))
	files := []string{
		cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json")),
		filepath.Join(geminiHome(), ".gemini", "settings.json"),
	}
	if trusted {
		files = append(files, filepath.Join(".gemini", "settings.json"))
	}
	var excluded []string // Its files add to this list, and do not replace it.
	for _, path := range append(files, system) {
		err = cmp.Or(err, conffile.Load(path, conffile.FromJSON, &s))
		excluded = append(excluded, s.Advanced.ExcludedEnvVars...)
	}
	// An untrusted folder's .env gives it only a key and a project.
	if !trusted {
		return s, err
	}
	path := findDotenv(s.Advanced.IgnoreLocalEnv || cmdline.Find(args, "--ignore-env") != "")
	err = cmp.Or(err, conffile.Load(path, conffile.FromDotenv, &s.env))
	if !strings.Contains(path, ".gemini") {
		for _, name := range excluded {
			delete(s.env, name)
		}
	}
	return s, err
}

// findDotenv returns the nearest .env, or "". The search ends there, whatever that holds.
func findDotenv(ignoreLocal bool) string {
	for _, dir := range append(conffile.Upward(), geminiHome()) {
		if path := filepath.Join(dir, ".gemini", ".env"); conffile.Exists(path) {
			return path
		}
		if path := filepath.Join(dir, ".env"); conffile.Exists(path) && (!ignoreLocal || dir == geminiHome()) {
			return path
		}
	}
	return ""
}

// trustsThisFolder reports whether the working directory is trusted for certain.
func (s setup) trustsThisFolder() bool {
	asks := s.Security.FolderTrust.Enabled == nil || *s.Security.FolderTrust.Enabled
	if !asks || os.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" {
		return true
	}
	var rules map[string]string
	path := cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
		filepath.Join(geminiHome(), ".gemini", "trustedFolders.json"))
	if os.Getenv("GEMINI_CLI_IDE_SERVER_PORT") != "" || conffile.Load(path, conffile.FromJSON, &rules) != nil {
		return false
	}
	trusted := false
	for folder, level := range rules {
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if slices.ContainsFunc(conffile.Upward(), func(dir string) bool { return conffile.SameFile(dir, folder) }) {
			if level == "DO_NOT_TRUST" {
				return false
			}
			trusted = true
		}
	}
	return trusted
}
