package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// sdks are the providers whose SDK takes its base URL from a variable, if opencode
// gives it none. The proxy is named in its configuration all the same: the programs that it
// starts would inherit a variable, and send their own keys there.
var sdks = []struct{ id, key, variable, server string }{
	{"anthropic", "ANTHROPIC_API_KEY", presets.AnthropicVariable, presets.AnthropicServer + "/v1"},
	{"openai", "OPENAI_API_KEY", presets.OpenAIVariable, presets.OpenAIServer},
}

func proxyBaseURLs(p *presets.Preset) error {
	config, err := readConfig(p.Args)
	logins, loginErr := readLogins()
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
			outcomes[id] = p.ProxyConfig(baseURLKey(id), withAnthropicPath(upstream))
		}
	}
	for _, sdk := range sdks {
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
			outcomes[sdk.id] = conffile.CheckBunDotenv(sdk.variable)
			if outcomes[sdk.id] == nil {
				outcomes[sdk.id] = p.ProxyConfig(baseURLKey(sdk.id), withAnthropicPath(cmp.Or(upstream, sdk.server)))
			}
		}
	}

	models, _ := cmdline.Values(p.Args, "-m", "--model")
	chosen, _, _ := strings.Cut(cmp.Or(append(models, config.Model)...), "/")
	if _, settled := outcomes[chosen]; !settled && (chosen != "" || len(outcomes) == 0) {
		outcomes[chosen] = errors.New("its server comes from opencode's catalogue; " +
			"give it options.baseURL in opencode.json")
	}
	for _, id := range slices.Sorted(maps.Keys(outcomes)) {
		if outcomes[id] != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("--proxy auto does not proxy opencode's provider %.40s: %v",
				cmp.Or(id, "of choice"), outcomes[id]))
		}
	}
	return nil
}

func baseURLKey(provider string) string { return "provider." + provider + ".options.baseURL" }

// hasRemoteConfig reports whether a login brings configuration from a server, which ours would beat.
func hasRemoteConfig(logins map[string]struct{ Type string }) bool {
	return slices.Contains(slices.Collect(maps.Values(logins)), struct{ Type string }{"wellknown"})
}

// withAnthropicPath does what the AI SDK does for this one URL, and would not for the proxy's.
func withAnthropicPath(upstream string) string {
	if strings.TrimSuffix(upstream, "/") == presets.AnthropicServer {
		return presets.AnthropicServer + "/v1"
	}
	return upstream
}

// readLogins returns the kind of login for each provider.
func readLogins() (logins map[string]struct{ Type string }, err error) {
	inline := os.Getenv("OPENCODE_AUTH_CONTENT")
	if inline != "" && conffile.FromJSON([]byte(inline), &logins) == nil {
		return logins, nil
	}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(conffile.Home(), ".local", "share"))
	err = conffile.Load(filepath.Join(data, "opencode", "auth.json"), conffile.FromJSON, &logins)
	return logins, err
}
