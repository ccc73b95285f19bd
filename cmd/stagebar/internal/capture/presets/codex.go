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
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var codex = agent{
	command: "codex", npmPackage: "@openai/codex", title: "Codex",
	headless:  codexIsHeadless,
	telemetry: codexTelemetry, baseURLs: codexBaseURL, configure: configureCodex,
	client: curlLike,
}

const (
	openAIVariable = "OPENAI_BASE_URL"
	openAIServer   = "https://api.openai.com/v1"

	codexBaseURLKey  = "openai_base_url"
	codexExporterKey = "otel.trace_exporter"
)

var codexSwitches = []string{
	"--oss", "--search", "--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox", "--no-alt-screen",
}

func codexIsHeadless(args []string) bool {
	return slices.Contains([]string{"exec", "e", "review"}, subcommand(args, codexSwitches...))
}

// codexConfig has each value of Codex's configuration, as text, by its dotted key. That
// is also how -c names them, so files and flags can be laid over one another.
type codexConfig map[string]string

func fromTOML(data []byte, config *codexConfig) error {
	var table map[string]any
	if err := toml.Unmarshal(data, &table); err != nil {
		return err
	}
	config.add("", table)
	return nil
}

func (c codexConfig) add(prefix string, table map[string]any) {
	for key, value := range table {
		if inner, isTable := value.(map[string]any); isTable {
			c[prefix+key] = "table"
			c.add(prefix+key+".", inner)
		} else {
			c[prefix+key] = fmt.Sprint(value)
		}
	}
}

func codexHome() string { return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home(), ".codex")) }

// readCodex returns the configuration that applies, and that of which we cannot tell
// whether it does: what only some versions read, and an administrator's, which beats ours.
func readCodex(args []string) (config, doubtful codexConfig, err error) {
	config, doubtful = codexConfig{}, codexConfig{}
	system := systemFolder("/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`)
	files := []string{filepath.Join(system, "config.toml")}
	if anyFlag(args, "--ignore-user-config") == "" {
		files = append(files, filepath.Join(codexHome(), "config.toml"))
	}
	profiles, _ := flagValues(args, "-p", "--profile")
	for _, profile := range profiles {
		files = append(files, filepath.Join(codexHome(), profile+".config.toml"))
	}
	for _, path := range files {
		err = cmp.Or(err, load(path, fromTOML, &config))
	}
	overrides, _ := flagValues(args, "-c", "--config")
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
	elsewhere, _ := flagValues(args, "-C", "--cd")
	project := codexConfig{}
	for _, dir := range append(upward(), elsewhere...) {
		if dir = filepath.Join(dir, ".codex"); !sameFile(dir, codexHome()) && !sameFile(dir, filepath.Join(home(), ".codex")) {
			err = cmp.Or(err, load(filepath.Join(dir, "config.toml"), fromTOML, &project))
		}
	}
	if server := project[codexBaseURLKey]; server != "" {
		doubtful[codexBaseURLKey] = server
	}
	for _, name := range []string{"managed_config.toml", "requirements.toml"} {
		err = cmp.Or(err, load(filepath.Join(system, name), fromTOML, &doubtful))
	}
	return config, doubtful, err
}

func codexTelemetry(p *Preset) error {
	config, doubtful, err := readCodex(p.args)
	if err != nil {
		return err
	}
	maps.Copy(config, doubtful)
	if config[codexExporterKey] != "" {
		return errors.New("its configuration has its own " + codexExporterKey)
	}
	// Prompts are only in its logs, which stay off.
	p.setConfig(codexExporterKey, `{otlp-http={endpoint="`+receiverURL+`/v1/traces",protocol="binary"}}`)
	p.OurTraces = true
	return nil
}

func codexBaseURL(p *Preset) error {
	if flag := anyFlag(p.args, "--oss", "--local-provider", "--remote"); flag != "" {
		return fmt.Errorf("%s chooses a server of its own", flag)
	}
	config, doubtful, err := readCodex(p.args)
	var dotenv variables
	dotenvErr := load(filepath.Join(codexHome(), ".env"), fromDotenv, &dotenv)
	if err := cmp.Or(err, dotenvErr, dotenv.checkForwardProxy()); err != nil {
		return err
	}
	provider := cmp.Or(config["model_provider"], "openai")
	table := "model_providers." + provider
	for _, key := range []string{"model_provider", codexBaseURLKey, table, "enforce_residency"} {
		if doubtful[key] != "" {
			return fmt.Errorf("a project, a profile or an administrator sets %s, which may or may not apply", key)
		}
	}
	switch {
	case provider == "openai" && config[codexBaseURLKey] != "":
		if strings.Contains(config[codexBaseURLKey], "chatgpt.com") {
			return errChatGPT
		}
		if azureURL.MatchString(config[codexBaseURLKey]) {
			return errAzure
		}
		return p.proxyFlag(codexBaseURLKey, config[codexBaseURLKey])
	case provider == "openai":
		if err := checkCodexLogin(p.args, config, dotenv); err != nil {
			return err
		}
		return p.proxyFlag(codexBaseURLKey, openAIServer)
	case config[table+".aws"] != "" || strings.HasPrefix(provider, "amazon-bedrock"):
		return errors.New("a request that is signed for AWS cannot pass a proxy")
	case config[table+".base_url"] == "" || strings.Contains(provider, "."):
		return fmt.Errorf("its configuration gives no base_url for the provider %.40q", provider)
	default:
		return proxyCodexProvider(p, table, config)
	}
}

// azureURL has the marks by which Codex knows that a server is Azure's, where it keeps responses
// stored. It also takes a provider that is named "Azure" for that.
var azureURL = regexp.MustCompile(`(?i)(openai|cognitiveservices|aoai)\.azure\.|azure-api\.|azurefd\.|windows\.net/openai`)

var errAzure = errors.New(`it would no longer know that it is on Azure; give that server a provider whose name is "Azure"`)

func proxyCodexProvider(p *Preset, table string, config codexConfig) error {
	server, name := config[table+".base_url"], config[table+".name"]
	needsName := azureURL.MatchString(server) && !strings.EqualFold(name, "azure")
	if needsName && name == "OpenAI" { // That name has a meaning too.
		return errAzure
	}
	err := p.proxyFlag(table+".base_url", server)
	if err == nil && needsName {
		p.setConfig(table+".name", "Azure")
	}
	return err
}

var errChatGPT = errors.New("with a ChatGPT login it asks which server its workspace uses; its own spans time the calls")

// checkCodexLogin fails unless Codex is sure to use an API key, and so OpenAI's own server.
func checkCodexLogin(args []string, config codexConfig, dotenv variables) error {
	if dotenv.get(openAIVariable) != "" {
		return fmt.Errorf("only some versions read %s; put the URL in %s", openAIVariable, codexBaseURLKey)
	}
	if config["forced_login_method"] == "chatgpt" || dotenv.get("CODEX_ACCESS_TOKEN") != "" {
		return errChatGPT
	}
	if codexIsHeadless(args) && dotenv.get("CODEX_API_KEY") != "" {
		return nil
	}
	if store := config["cli_auth_credentials_store"]; store != "" && store != "file" {
		return errors.New("its login is in the system's keyring, and the kind of login decides the server")
	}
	var login struct {
		Mode   string    `json:"auth_mode"`
		Key    string    `json:"OPENAI_API_KEY"`
		Tokens *struct{} `json:"tokens"`
	}
	switch err := load(filepath.Join(codexHome(), "auth.json"), fromJSON, &login); {
	case err != nil:
		return err
	case strings.EqualFold(login.Mode, "apikey"), login.Mode == "" && login.Key != "" && login.Tokens == nil:
		return nil
	case login.Tokens != nil:
		return errChatGPT
	default:
		return errors.New("it is not logged in with an API key, and the kind of login decides the server")
	}
}

// configureCodex puts our -c flags after the user's last. A -c after the subcommand can
// void those before it, and of two for one key the later wins.
func configureCodex(args []string, settings []setting) (newArgs, env []string) {
	var flags []string
	for _, s := range settings {
		if s.name != codexExporterKey {
			s.value = strconv.Quote(s.value)
		}
		flags = append(flags, "-c", s.name+"="+s.value)
	}
	_, end := flagValues(args, "-c", "--config")
	return slices.Concat(args[:end], flags, args[end:]), nil
}
