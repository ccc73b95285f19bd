package codex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

const (
	baseURLKey  = "openai_base_url"
	exporterKey = "otel.trace_exporter"
)

var switches = []string{
	"--oss", "--search", "--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox", "--no-alt-screen",
}

func isHeadless(args []string) bool {
	return slices.Contains([]string{"exec", "e", "review"}, cmdline.Subcommand(args, switches...))
}

// configuration has each value of Codex's configuration, as text, by its dotted key. That
// is also how -c names them, so files and flags can be laid over one another.
type configuration map[string]string

func fromTOML(data []byte, config *configuration) error {
	var table map[string]any
	if err := toml.Unmarshal(data, &table); err != nil {
		return err
	}
	config.add("", table)
	return nil
}

func (c configuration) add(prefix string, table map[string]any) {
	for key, value := range table {
		if inner, isTable := value.(map[string]any); isTable {
			c[prefix+key] = "table"
			c.add(prefix+key+".", inner)
		} else {
			c[prefix+key] = fmt.Sprint(value)
		}
	}
}

func codexHome() string {
	return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(conffile.Home(), ".codex"))
}

// readConfig returns the configuration that is sure to apply, and the doubtful rest: what only
// some versions read, and what an administrator has set, which would override our flags.
func readConfig(args []string) (config, doubtful configuration, err error) {
	config, doubtful = configuration{}, configuration{}
	system := conffile.SystemFolder("/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`)
	files := []string{filepath.Join(system, "config.toml")}
	if cmdline.Find(args, "--ignore-user-config") == "" {
		files = append(files, filepath.Join(codexHome(), "config.toml"))
	}
	profiles, _ := cmdline.Values(args, "-p", "--profile")
	for _, profile := range profiles {
		files = append(files, filepath.Join(codexHome(), profile+".config.toml"))
	}
	for _, path := range files {
		err = cmp.Or(err, conffile.Load(path, fromTOML, &config))
	}
	overrides, _ := cmdline.Values(args, "-c", "--config")
	for _, override := range overrides {
		// Codex takes a value that is no TOML as a string.
		if fromTOML([]byte(override), &config) != nil {
			key, value, _ := strings.Cut(override, "=")
			config[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}

	// Profiles used to be tables within the file, which only older versions read.
	for _, profile := range append(profiles, config["profile"]) {
		for key, value := range config {
			if inner, ok := strings.CutPrefix(key, "profiles."+profile+"."); ok {
				doubtful[inner] = value
			}
		}
	}
	// A project's file cannot choose a provider or an exporter. Some versions let it name OpenAI's URL.
	elsewhere, _ := cmdline.Values(args, "-C", "--cd")
	project := configuration{}
	for _, dir := range append(conffile.Upward(), elsewhere...) {
		dir = filepath.Join(dir, ".codex")
		isUsers := conffile.SameFile(dir, codexHome()) || conffile.SameFile(dir, filepath.Join(conffile.Home(), ".codex"))
		if !isUsers {
			err = cmp.Or(err, conffile.Load(filepath.Join(dir, "config.toml"), fromTOML, &project))
		}
	}
	if server := project[baseURLKey]; server != "" {
		doubtful[baseURLKey] = server
	}
	for _, name := range []string{"managed_config.toml", "requirements.toml"} {
		err = cmp.Or(err, conffile.Load(filepath.Join(system, name), fromTOML, &doubtful))
	}
	return config, doubtful, err
}

func turnTelemetryOn(p *presets.Preset) error {
	config, doubtful, err := readConfig(p.Args)
	if err != nil {
		return err
	}
	maps.Copy(config, doubtful)
	if config[exporterKey] != "" {
		return errors.New("its configuration has its own " + exporterKey)
	}
	// Prompts are only in its logs, which stay off.
	p.SetConfig(exporterKey, `{otlp-http={endpoint="`+presets.ReceiverURL+`/v1/traces",protocol="binary"}}`)
	p.OurTraces = true
	return nil
}

// configure puts our -c flags after the user's last. A -c after the subcommand can
// void those before it, and of two for one key the later wins.
func configure(args []string, settings []presets.Setting) (newArgs, env []string) {
	var flags []string
	for _, s := range settings {
		if s.Name != exporterKey {
			s.Value = strconv.Quote(s.Value)
		}
		flags = append(flags, "-c", s.Name+"="+s.Value)
	}
	_, end := cmdline.Values(args, "-c", "--config")
	return slices.Concat(args[:end], flags, args[end:]), nil
}
