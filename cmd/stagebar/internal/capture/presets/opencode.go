package presets

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"
	"github.com/tidwall/sjson"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

var opencode = agent{
	command: "opencode", npmPackage: "opencode-ai", title: "opencode",
	headless: func(args []string) bool {
		return opencodeRuns(args) && anyFlag(args, "-i", "--interactive") == ""
	},
	telemetry: opencodeTelemetry, baseURLs: opencodeBaseURLs, configure: configureOpencode,
	client: bunClient,
}

func opencodeRuns(args []string) bool {
	return subcommand(args, "--print-logs", "--pure", "-c", "--continue") == "run"
}

const (
	// opencodeInline is a variable that holds configuration, which beats that of the user's files.
	opencodeInline   = "OPENCODE_CONFIG_CONTENT"
	opencodeSpansKey = "experimental.openTelemetry"
)

type opencodeConfig struct {
	Model        string
	Experimental struct{ OpenTelemetry *bool }
	Provider     map[string]opencodeProvider
}

type opencodeProvider struct {
	Options struct{ BaseURL string }
}

var opencodeVariable = regexp.MustCompile(`\{env:([^}]+)\}`)

// fromOpencode lays one more file over config. opencode merges a provider key by key,
// where the decoder would replace it whole.
func fromOpencode(data []byte, config *opencodeConfig) error {
	earlier := maps.Clone(config.Provider)
	data = opencodeVariable.ReplaceAllFunc(data, func(reference []byte) []byte {
		// One that is not set stays, as a sign that we do not know the value.
		return []byte(cmp.Or(os.Getenv(string(opencodeVariable.FindSubmatch(reference)[1])), string(reference)))
	})
	if err := fromJSON(data, config); err != nil {
		return err
	}
	for id, provider := range config.Provider {
		if provider.Options.BaseURL == "" {
			config.Provider[id] = earlier[id]
		}
	}
	return nil
}

// opencodeFiles lists its configuration files, of which a later one wins.
func opencodeFiles() []string {
	both := func(dir string) []string {
		return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
	}
	project := upward()
	if top := slices.IndexFunc(project, func(dir string) bool { return exists(filepath.Join(dir, ".git")) }); top >= 0 {
		project = project[:top+1]
	}
	if isTrue(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		project = nil
	}

	global := filepath.Join(configHome(), "opencode")
	files := slices.Concat([]string{filepath.Join(global, "config.json")}, both(global), []string{os.Getenv("OPENCODE_CONFIG")})
	for _, dir := range slices.Backward(project) {
		files = append(files, both(dir)...)
	}
	if !slices.Contains(project, home()) {
		project = append(project, home())
	}
	for _, dir := range project { // Of these folders it is the outermost that wins.
		files = append(files, both(filepath.Join(dir, ".opencode"))...)
	}
	if dir := os.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		files = append(files, both(dir)...)
	}
	return files
}

func readOpencode(args []string) (config opencodeConfig, err error) {
	if flag := anyFlag(args, "--dir", "--attach", "attach"); flag != "" {
		return config, fmt.Errorf("with %s it takes its configuration from elsewhere", flag)
	}
	namesProject := func(arg string) bool {
		info, err := os.Stat(arg)
		return err == nil && info.IsDir() && !sameFile(arg, ".")
	}
	if !opencodeRuns(args) && slices.ContainsFunc(args, namesProject) {
		return config, errors.New("it is to work in another folder; start it there")
	}
	for _, path := range opencodeFiles() {
		err = cmp.Or(err, load(path, fromOpencode, &config))
	}
	if inline := os.Getenv(opencodeInline); inline != "" && fromOpencode([]byte(inline), &config) != nil {
		return config, unreadable(opencodeInline)
	}
	return config, cmp.Or(err, checkBunDotenv(opencodeInline))
}

func opencodeTelemetry(p *Preset) error {
	// It reads only the general endpoint, and spans that we turned on would go there with their prompts.
	if otlpenv.Traces.Get("ENDPOINT") != "" {
		return errors.New("it sends straight to the collector that your variables name; unset them, and give that to --otlp")
	}
	// It sends logs and its inner spans to any endpoint that it is given, and we give it one.
	p.OurLogs, p.OurTraces = true, true
	// It exits without a flush, which at the usual delay loses its last call.
	p.setVariable(nil, "OTEL_BSP_SCHEDULE_DELAY", "10")

	config, err := readOpencode(p.args)
	switch spans := config.Experimental.OpenTelemetry; {
	case err != nil:
		return err
	case spans == nil:
		// These spans hold the prompts, and it has no switch for that.
		p.setConfig(opencodeSpansKey, "true")
	case !*spans:
		return errors.New(opencodeSpansKey + " turns it off")
	}
	return nil
}

// opencodeSDKs are the providers whose SDK takes its base URL from a variable, if opencode
// gives it none. The proxy is named in its configuration all the same: the programs that it
// starts would inherit a variable, and send their own keys there.
var opencodeSDKs = []struct{ id, key, variable, server string }{
	{"anthropic", "ANTHROPIC_API_KEY", anthropicVariable, anthropicServer + "/v1"},
	{"openai", "OPENAI_API_KEY", openAIVariable, openAIServer},
}

func opencodeBaseURLs(p *Preset) error {
	config, err := readOpencode(p.args)
	logins, loginErr := readOpencodeLogins()
	if err := cmp.Or(err, loginErr); err != nil {
		return err
	}
	// outcomes has nil for each provider that is proxied, and the reason for the others.
	outcomes := map[string]error{}
	for _, id := range slices.Sorted(maps.Keys(config.Provider)) {
		switch upstream := config.Provider[id].Options.BaseURL; {
		case upstream == "":
		case strings.Contains(upstream, "{"), strings.ContainsAny(id, `.*?|#@\:`):
			outcomes[id] = errors.New("its baseURL is not spelled out")
		case id == "amazon-bedrock":
			outcomes[id] = errors.New("a request that is signed for AWS cannot pass a proxy")
		default:
			outcomes[id] = p.proxyConfig(opencodeBaseURLKey(id), withAnthropicPath(upstream))
		}
	}
	for _, sdk := range opencodeSDKs {
		_, configured := config.Provider[sdk.id]
		_, settled := outcomes[sdk.id]
		upstream := os.Getenv(sdk.variable)
		switch inUse := configured || logins[sdk.id].Type != "" || upstream != "" || os.Getenv(sdk.key) != ""; {
		case settled, !inUse:
		case logins[sdk.id].Type == "oauth":
			outcomes[sdk.id] = errors.New("that login has a server of its own")
		case hasRemoteConfig(logins):
			outcomes[sdk.id] = errors.New("your organisation's configuration may name another server")
		default:
			outcomes[sdk.id] = checkBunDotenv(sdk.variable)
			if outcomes[sdk.id] == nil {
				outcomes[sdk.id] = p.proxyConfig(opencodeBaseURLKey(sdk.id), withAnthropicPath(cmp.Or(upstream, sdk.server)))
			}
		}
	}

	models, _ := flagValues(p.args, "-m", "--model")
	chosen, _, _ := strings.Cut(cmp.Or(append(models, config.Model)...), "/")
	if _, settled := outcomes[chosen]; !settled && (chosen != "" || len(outcomes) == 0) {
		outcomes[chosen] = errors.New("its server comes from opencode's catalogue; give it options.baseURL in opencode.json")
	}
	for _, id := range slices.Sorted(maps.Keys(outcomes)) {
		if outcomes[id] != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("--proxy auto does not proxy opencode's provider %.40s: %v", cmp.Or(id, "of choice"), outcomes[id]))
		}
	}
	return nil
}

func opencodeBaseURLKey(provider string) string { return "provider." + provider + ".options.baseURL" }

// hasRemoteConfig reports whether a login brings configuration from a server, which ours would beat.
func hasRemoteConfig(logins map[string]struct{ Type string }) bool {
	return slices.Contains(slices.Collect(maps.Values(logins)), struct{ Type string }{"wellknown"})
}

// withAnthropicPath does what the AI SDK does for this one URL, and would not for the proxy's.
func withAnthropicPath(upstream string) string {
	if strings.TrimSuffix(upstream, "/") == anthropicServer {
		return anthropicServer + "/v1"
	}
	return upstream
}

// readOpencodeLogins returns the kind of login for each provider.
func readOpencodeLogins() (logins map[string]struct{ Type string }, err error) {
	if inline := os.Getenv("OPENCODE_AUTH_CONTENT"); inline != "" && fromJSON([]byte(inline), &logins) == nil {
		return logins, nil
	}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home(), ".local", "share"))
	err = load(filepath.Join(data, "opencode", "auth.json"), fromJSON, &logins)
	return logins, err
}

// configureOpencode adds to the inline configuration, and keeps what the user has there.
func configureOpencode(args []string, settings []setting) (newArgs, env []string) {
	inline := string(jsonc.ToJSON([]byte(cmp.Or(os.Getenv(opencodeInline), "{}"))))
	for _, s := range settings {
		// Only a key with special characters fails, and such providers were passed over.
		if s.name == opencodeSpansKey {
			inline, _ = sjson.SetRaw(inline, s.name, s.value)
		} else {
			inline, _ = sjson.Set(inline, s.name, s.value)
		}
	}
	return args, []string{opencodeInline + "=" + inline}
}
