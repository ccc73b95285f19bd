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

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// sdkVariables has the providers whose SDK takes its base URL from a variable, if opencode
// gives it none. A proxy is named in its configuration all the same: the programs that it
// starts would inherit a variable, and send their own keys there.
var sdkVariables = map[string]string{"anthropic": presets.AnthropicVariable, "openai": presets.OpenAIVariable}

func proxyBaseURLs(p *presets.Preset) error {
	config, err := readConfig(p.Args)
	servers := map[string]string{}
	for id, name := range sdkVariables {
		servers[id] = os.Getenv(name)
	}
	for id, provider := range config.Provider {
		servers[id] = cmp.Or(provider.Options.BaseURL, servers[id])
	}
	errs := []error{err}
	for _, id := range slices.Sorted(maps.Keys(servers)) {
		switch upstream := servers[id]; {
		case upstream == "", p.ReadHost(upstream), err != nil:
		case strings.Contains(upstream, "{"), strings.ContainsAny(id, `.*?|#@\:`):
			errs = append(errs, fmt.Errorf("the baseURL of %.40s is not spelled out", id))
		case id == "amazon-bedrock":
			errs = append(errs, errors.New("a request that is signed for AWS cannot take another base URL"))
		case config.Provider[id].Options.BaseURL == "" && loginChoosesServer(id):
			errs = append(errs, fmt.Errorf("a login may give %s another server than %s does", id, sdkVariables[id]))
		default:
			errs = append(errs, p.ProxyConfig("provider."+id+".options.baseURL", upstream))
		}
	}
	return errors.Join(errs...)
}

// loginChoosesServer reports whether a login may beat a provider's variable, as our configuration
// would in turn beat the login: one by OAuth, or one that brings an organisation's configuration.
func loginChoosesServer(provider string) bool {
	type login struct{ Type string }
	var logins map[string]login
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(conffile.Home(), ".local", "share"))
	if conffile.FromJSON([]byte(os.Getenv("OPENCODE_AUTH_CONTENT")), &logins) != nil &&
		conffile.Load(filepath.Join(data, "opencode", "auth.json"), conffile.FromJSON, &logins) != nil {
		return true
	}
	return logins[provider].Type == "oauth" || slices.Contains(slices.Collect(maps.Values(logins)), login{"wellknown"})
}
