package presets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
)

// ReadHost has the host of a base URL read through HTTPS_PROXY, which leaves the agent as it is. It
// reports false where that cannot be: for plain HTTP, for a host that clients reach past any
// proxy, and where the agent accepts certificates that we would not.
//
// It does no harm to name a URL that the agent may not use, since no request goes anywhere else for it.
func (p *Preset) ReadHost(baseURL string) bool {
	host, err := proxy.ParseHost(strings.TrimSpace(baseURL))
	if err != nil || p.needsBaseURL || p.Network.Exempts(host) {
		return false
	}
	if p.Network.Unverified && len(proxy.KnownHosts().With(host)) > len(proxy.KnownHosts()) {
		return false
	}
	p.addHosts(host)
	return true
}

func (p *Preset) addHosts(hosts ...proxy.Host) {
	for _, host := range hosts {
		if with := p.Hosts.With(host); len(with) > len(p.Hosts) {
			p.Hosts, p.NamedHosts = with, append(p.NamedHosts, host)
		}
	}
}

// ProxyVariable measures the server whose URL is in a variable: by [Preset.ReadHost] if it can, and
// else by putting a proxy's URL there. That passes on the agent's key, so upstream must be beyond doubt.
func (p *Preset) ProxyVariable(name, upstream string) error {
	isGiven := slices.ContainsFunc(p.Given, func(given proxy.Route) bool { return given.Variable == name })
	if isGiven || upstream == "" || p.ReadHost(upstream) {
		return nil
	}
	route, err := proxy.Parse("URL=" + strings.TrimSpace(upstream))
	if err != nil {
		return fmt.Errorf("%s is not an http or https URL", name) // It is not quoted, as it may hold a key.
	}
	route.Variable = name
	p.Routes = append(p.Routes, route)
	return nil
}

// ProxyConfig is like ProxyVariable, for a key of the agent's configuration.
func (p *Preset) ProxyConfig(key, upstream string) error {
	p.routeInConfig[key] = true
	return p.ProxyVariable(key, upstream)
}

// ProxyFlag is like ProxyConfig, for an agent that takes its configuration on the
// command line, which every user of the machine can read.
func (p *Preset) ProxyFlag(key, upstream string) error {
	if !p.ReadHost(upstream) && strings.ContainsAny(upstream, "@?") {
		return fmt.Errorf("%s has a user or a query, which would then show on its command line", key)
	}
	return p.ProxyConfig(key, upstream)
}
