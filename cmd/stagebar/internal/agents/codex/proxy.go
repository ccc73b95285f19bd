package codex

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

func proxyBaseURL(p *presets.Preset) error {
	if flag := cmdline.Find(p.Args, "--oss", "--local-provider", "--remote"); flag != "" {
		return fmt.Errorf("%s chooses a server of its own", flag)
	}
	config, doubtful, err := readConfig(p.Args)
	var dotenv presets.Variables
	dotenvErr := conffile.Load(filepath.Join(codexHome(), ".env"), conffile.FromDotenv, &dotenv)
	if err := cmp.Or(err, dotenvErr, dotenv.CheckForwardProxy()); err != nil {
		return err
	}
	provider := cmp.Or(config["model_provider"], "openai")
	table := "model_providers." + provider
	for _, key := range []string{"model_provider", baseURLKey, table, "enforce_residency"} {
		if doubtful[key] != "" {
			return fmt.Errorf("a project, a profile or an administrator sets %s, which may or may not apply", key)
		}
	}
	switch {
	case provider == "openai" && config[baseURLKey] != "":
		if strings.Contains(config[baseURLKey], "chatgpt.com") {
			return errChatGPT
		}
		if azureURL.MatchString(config[baseURLKey]) {
			return errAzure
		}
		return p.ProxyFlag(baseURLKey, config[baseURLKey])
	case provider == "openai":
		if err := checkLogin(p.Args, config, dotenv); err != nil {
			return err
		}
		return p.ProxyFlag(baseURLKey, presets.OpenAIServer)
	case config[table+".aws"] != "" || strings.HasPrefix(provider, "amazon-bedrock"):
		return errors.New("a request that is signed for AWS cannot pass a proxy")
	case config[table+".base_url"] == "" || strings.Contains(provider, "."):
		return fmt.Errorf("its configuration gives no base_url for the provider %.40q", provider)
	default:
		return proxyProvider(p, table, config)
	}
}

// azureURL has the marks by which Codex knows that a server is Azure's, where it keeps responses
// stored. It also takes a provider that is named "Azure" for that.
var azureURL = regexp.MustCompile(
	`(?i)(openai|cognitiveservices|aoai)\.azure\.|azure-api\.|azurefd\.|windows\.net/openai`)

var errAzure = errors.New(
	`it would no longer know that it is on Azure; give that server a provider whose name is "Azure"`)

func proxyProvider(p *presets.Preset, table string, config configuration) error {
	server, name := config[table+".base_url"], config[table+".name"]
	needsName := azureURL.MatchString(server) && !strings.EqualFold(name, "azure")
	if needsName && name == "OpenAI" { // Codex acts on that name too, so it must stay.
		return errAzure
	}
	err := p.ProxyFlag(table+".base_url", server)
	if err == nil && needsName {
		p.SetConfig(table+".name", "Azure")
	}
	return err
}

var errChatGPT = errors.New(
	"with a ChatGPT login it asks which server its workspace uses; its own spans time the calls")

// checkLogin fails unless Codex is sure to use an API key, and so OpenAI's own server.
func checkLogin(args []string, config configuration, dotenv presets.Variables) error {
	if dotenv.Get(presets.OpenAIVariable) != "" {
		return fmt.Errorf("only some versions read %s; put the URL in %s", presets.OpenAIVariable, baseURLKey)
	}
	if config["forced_login_method"] == "chatgpt" || dotenv.Get("CODEX_ACCESS_TOKEN") != "" {
		return errChatGPT
	}
	if isHeadless(args) && dotenv.Get("CODEX_API_KEY") != "" {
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
	switch err := conffile.Load(filepath.Join(codexHome(), "auth.json"), conffile.FromJSON, &login); {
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
