package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// setup has the variables from the "env" of Claude Code's settings files. They override
// the real environment, so it matters which of them we can override in turn.
type setup struct {
	dir string
	// user is from the user's own files, which always apply, and which --settings overrides.
	user presets.Variables
	// other is from a project, which applies only once it is trusted, or from the command
	// line or an administrator, which we cannot override.
	other presets.Variables
}

type settingsFile struct {
	Env map[string]json.RawMessage // Numbers and booleans occur too.
}

func stateFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), conffile.Home()), ".claude.json")
}

func readSetup(args []string) (s setup, err error) {
	s.dir = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(conffile.Home(), ".claude"))
	userFiles := []string{stateFile(), filepath.Join(s.dir, "settings.json")}

	var otherFiles []string
	for _, dir := range slices.Backward(append(conffile.Upward(), conffile.MainCheckout()...)) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			if path := filepath.Join(dir, ".claude", name); !conffile.SameFile(path, userFiles[1]) {
				otherFiles = append(otherFiles, path)
			}
		}
	}
	var user, other settingsFile
	flags, _ := cmdline.Values(args, "--settings")
	for _, flag := range flags {
		if !strings.HasPrefix(strings.TrimSpace(flag), "{") {
			otherFiles = append(otherFiles, flag)
		} else if conffile.FromJSON([]byte(flag), &other) != nil {
			return s, conffile.Unreadable("--settings")
		}
	}
	managed := conffile.SystemFolder(
		"/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	dropIns, _ := filepath.Glob(filepath.Join(managed, "managed-settings.d", "*.json")) // The pattern is valid.
	otherFiles = append(otherFiles,
		filepath.Join(managed, "managed-settings.json"), filepath.Join(s.dir, policyFile))

	for _, path := range userFiles {
		err = cmp.Or(err, conffile.Load(path, conffile.FromJSON, &user))
	}
	for _, path := range append(otherFiles, dropIns...) {
		err = cmp.Or(err, conffile.Load(path, conffile.FromJSON, &other))
	}
	s.user, s.other = user.asVariables(), other.asVariables()
	return s, err
}

func (f settingsFile) asVariables() presets.Variables {
	env := presets.Variables{}
	for name, value := range f.Env {
		env[name] = gjson.ParseBytes(value).String()
	}
	return env
}

func (s setup) all() presets.Variables {
	env := presets.Variables{}
	maps.Copy(env, s.user)
	maps.Copy(env, s.other)
	return env
}

// ownVariables leaves out a project's, which must not choose a proxy or an authority before it is trusted.
func ownVariables(args []string) presets.Variables {
	settings, _ := readSetup(args) // What could be read still counts.
	return settings.user
}

// configure uses --settings, which overrides the user's files as a variable would not.
func configure(args []string, settings []presets.Setting) (newArgs, env []string) {
	added := presets.Variables{}
	for _, s := range settings {
		added[s.Name] = s.Value
	}
	text, _ := json.Marshal(map[string]presets.Variables{"env": added}) // Strings always encode.
	return append([]string{"--settings", string(text)}, args...), nil
}
