package gemini

import (
	"errors"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// baseURLs has one variable for each kind of login. A proxy in one that it does not read changes nothing.
var baseURLs = []string{"GOOGLE_GEMINI_BASE_URL", "CODE_ASSIST_ENDPOINT", "GOOGLE_VERTEX_BASE_URL"}

func proxyBaseURLs(p *presets.Preset) error {
	setups, err := readSetups(p.Args)
	if err != nil {
		return err
	}
	trusted, untrusted := setups[0], setups[len(setups)-1]
	byVariable := !slices.Contains([]string{"", "0", "false"}, trusted.env.Get("GEMINI_SANDBOX"))
	bySettings := bool(trusted.Tools.Sandbox || untrusted.Tools.Sandbox)
	if byVariable || bySettings || cmdline.Find(p.Args, "-s", "--sandbox") != "" {
		return errors.New("it runs in a sandbox, which may not reach this machine's loopback")
	}
	var errs []error
	for _, name := range baseURLs {
		switch upstream := trusted.env.Get(name); {
		case p.ReadHost(upstream):
		case upstream != untrusted.env.Get(name):
			errs = append(errs, errors.New("its server depends on whether it trusts this folder, and so reads .env here"))
		default:
			errs = append(errs, p.ProxyVariable(name, upstream))
		}
	}
	return errors.Join(errs...)
}

// ownVariables returns those of the .env that it is sure to load.
func ownVariables(args []string) presets.Variables {
	setups, _ := readSetups(args) // What could be read still counts.
	return setups[len(setups)-1].env
}
