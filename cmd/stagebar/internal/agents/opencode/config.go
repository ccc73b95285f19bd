package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tidwall/jsonc"
	"github.com/tidwall/sjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

func isRun(args []string) bool {
	return cmdline.Subcommand(args, "--print-logs", "--pure", "-c", "--continue") == "run"
}

const (
	// inlineVariable is a variable that holds configuration, which beats that of the user's files.
	inlineVariable = "OPENCODE_CONFIG_CONTENT"
	spansKey       = "experimental.openTelemetry"
)

type configuration struct {
	Experimental struct{ OpenTelemetry *bool }
	Provider     map[string]providerConfig
}

type providerConfig struct {
	Options struct{ BaseURL string }
}

var envReference = regexp.MustCompile(`\{env:([^}]+)\}`)

// mergeConfig lays one more file over config. opencode merges a provider key by key,
// where the decoder would replace it whole.
func mergeConfig(data []byte, config *configuration) error {
	earlier := maps.Clone(config.Provider)
	data = envReference.ReplaceAllFunc(data, func(reference []byte) []byte {
		// One that is not set stays, as a sign that we do not know the value.
		return []byte(cmp.Or(os.Getenv(string(envReference.FindSubmatch(reference)[1])), string(reference)))
	})
	if err := conffile.FromJSON(data, config); err != nil {
		return err
	}
	for id, provider := range config.Provider {
		if provider.Options.BaseURL == "" {
			config.Provider[id] = earlier[id]
		}
	}
	return nil
}

// configFiles lists its configuration files, of which a later one wins.
func configFiles() []string {
	both := func(dir string) []string {
		return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
	}
	project := conffile.Upward()
	isRepository := func(dir string) bool { return conffile.Exists(filepath.Join(dir, ".git")) }
	if top := slices.IndexFunc(project, isRepository); top >= 0 {
		project = project[:top+1]
	}
	if presets.IsTrue(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		project = nil
	}

	global := filepath.Join(conffile.ConfigHome(), "opencode")
	files := append([]string{filepath.Join(global, "config.json")}, both(global)...)
	files = append(files, os.Getenv("OPENCODE_CONFIG"))
	for _, dir := range slices.Backward(project) {
		files = append(files, both(dir)...)
	}
	if !slices.Contains(project, conffile.Home()) {
		project = append(project, conffile.Home())
	}
	for _, dir := range project { // Of these folders it is the outermost that wins.
		files = append(files, both(filepath.Join(dir, ".opencode"))...)
	}
	if dir := os.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		files = append(files, both(dir)...)
	}
	return files
}

func readConfig(args []string) (config configuration, err error) {
	if flag := cmdline.Find(args, "--dir", "--attach", "attach"); flag != "" {
		return config, fmt.Errorf("with %s it takes its configuration from elsewhere", flag)
	}
	namesProject := func(arg string) bool {
		info, err := os.Stat(arg)
		return err == nil && info.IsDir() && !conffile.SameFile(arg, ".")
	}
	if !isRun(args) && slices.ContainsFunc(args, namesProject) {
		return config, errors.New("it is to work in another folder; start it there")
	}
	for _, path := range configFiles() {
		err = cmp.Or(err, conffile.Load(path, mergeConfig, &config))
	}
	if inline := os.Getenv(inlineVariable); inline != "" && mergeConfig([]byte(inline), &config) != nil {
		return config, conffile.Unreadable(inlineVariable)
	}
	return config, cmp.Or(err, conffile.CheckBunDotenv(inlineVariable))
}

func turnTelemetryOn(p *presets.Preset) error {
	// It reads only the general endpoint, and spans that we turned on would go there with their prompts.
	if otlpenv.Traces.Get("ENDPOINT") != "" {
		return errors.New("it sends straight to the collector that your variables name; " +
			"unset them, and give that to --otlp")
	}
	// It sends logs and its inner spans to any endpoint that it is given, and we give it one.
	p.OurLogs, p.OurTraces = true, true
	// It exits without a flush, which at the usual delay loses its last call.
	p.SetVariable(nil, "OTEL_BSP_SCHEDULE_DELAY", "10")

	config, err := readConfig(p.Args)
	switch spans := config.Experimental.OpenTelemetry; {
	case err != nil:
		return err
	case spans == nil:
		// These spans hold the prompts, and it has no switch for that.
		p.SetConfig(spansKey, "true")
	case !*spans:
		return errors.New(spansKey + " turns it off")
	}
	return nil
}

// configure adds to the inline configuration, and keeps what the user has there.
func configure(args []string, settings []presets.Setting) (newArgs, env []string) {
	inline := string(jsonc.ToJSON([]byte(cmp.Or(os.Getenv(inlineVariable), "{}"))))
	for _, s := range settings {
		// Only a key with special characters fails, and such providers were passed over.
		if s.Name == spansKey {
			inline, _ = sjson.SetRaw(inline, s.Name, s.Value)
		} else {
			inline, _ = sjson.Set(inline, s.Name, s.Value)
		}
	}
	return args, []string{inlineVariable + "=" + inline}
}
