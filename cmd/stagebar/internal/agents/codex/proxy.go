package codex

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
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
	provider, key := cmp.Or(config["model_provider"], "openai"), baseURLKey
	table := "model_providers." + provider
	if provider != "openai" {
		key = table + ".base_url"
	}
	p.ReadHost(doubtful[key])
	if config[key] == "" || p.ReadHost(config[key]) {
		return nil
	}

	// Only another base URL can reach this server.
	for _, key := range []string{"model_provider", baseURLKey, table, "enforce_residency"} {
		if doubtful[key] != "" {
			return fmt.Errorf("a project, a profile or an administrator sets %s, which may or may not apply", key)
		}
	}
	server, err := url.Parse(config[key])
	if err == nil && server.Scheme == "https" && !loopback.Is(server) {
		return errors.New("its server is in your NO_PROXY, and with another base URL it might treat that as another provider")
	}
	if strings.Contains(provider, ".") {
		return fmt.Errorf("-c cannot name the provider %.40q", provider)
	}
	return p.ProxyFlag(key, config[key])
}
