package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
)

const ownHost = "api.anthropic.com"

// otherBaseURLs are those of the other sellers of its models.
var otherBaseURLs = []string{"ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL"}

func proxyBaseURL(p *presets.Preset) error {
	settings, err := readSetup(p.Args)
	env := settings.all()
	for _, name := range append(otherBaseURLs, presets.AnthropicVariable) {
		p.ReadHost(cmp.Or(env[name], os.Getenv(name)))
	}
	upstream, inSettings := settings.user[presets.AnthropicVariable]
	if !inSettings {
		upstream = os.Getenv(presets.AnthropicVariable)
	}
	if err := cmp.Or(err, env.CheckForwardProxy()); err != nil {
		return err
	}
	if other, set := settings.other[presets.AnthropicVariable]; set && !p.ReadHost(other) {
		return errors.New("a project's, an administrator's or the command line's settings have their own " +
			presets.AnthropicVariable)
	} else if upstream == "" || p.ReadHost(upstream) || set {
		return nil
	}

	// Only another base URL can reach this server.
	for _, name := range []string{"ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_CLIENT_CERT"} {
		if cmp.Or(env[name], os.Getenv(name)) != "" {
			return fmt.Errorf("it connects with %s, which the proxy does not", name)
		}
	}
	if flag := cmdline.Find(p.Args, "--settings", "--setting-sources", "--bare", "--safe-mode"); flag != "" && inSettings {
		return fmt.Errorf("its settings have %s, and %s changes which settings apply", presets.AnthropicVariable, flag)
	}
	if !inSettings {
		return p.ProxyVariable(presets.AnthropicVariable, upstream)
	}
	err = p.ProxyFlag(presets.AnthropicVariable, upstream)
	for i := range p.Routes { // It has this one, or none.
		p.Routes[i].Current = settings.serverOfKeys(p.Routes[i].Upstream, p.Args)
	}
	return err
}

// serverOfKeys follows a switch of provider in the settings, which Claude Code reads again
// when they change. It may use its first key for a moment longer.
func (s setup) serverOfKeys(first *url.URL, args []string) func(keys ...string) (*url.URL, error) {
	firstKey := cmp.Or(s.user["ANTHROPIC_AUTH_TOKEN"], s.user["ANTHROPIC_API_KEY"])
	return func(keys ...string) (*url.URL, error) {
		if firstKey != "" && cmp.Or(keys...) == firstKey {
			return first, nil
		}
		now, err := readSetup(args)
		if err != nil {
			return nil, err
		}
		server := cmp.Or(now.all()[presets.AnthropicVariable], os.Getenv(presets.AnthropicVariable), "https://"+ownHost)
		route, err := proxy.Parse("URL=" + server)
		return route.Upstream, err
	}
}

// firstPartyFeatures turns on what Claude Code does only when its base URL is Anthropic's.
var firstPartyFeatures = []presets.Setting{
	{Name: "ENABLE_TOOL_SEARCH", Value: "true"},
	{Name: "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING", Value: "1"},
	// The models' full context windows, and the betas that it asks for.
	{Name: "_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL", Value: "1"},
}

// keepBehaviour keeps Claude Code the same agent behind a proxy to Anthropic, or takes that proxy away.
func keepBehaviour(p *presets.Preset) {
	settings, _ := readSetup(p.Args) // What could be read still counts.
	env := settings.all()
	if len(p.Given)+len(p.Routes) > 0 { // It cannot judge those servers' certificates itself.
		p.Network.CAFiles = presets.NodeClient.Network(env).CAFiles
	}
	toAnthropic := func(r proxy.Route) bool {
		return r.Variable == presets.AnthropicVariable && r.Upstream.Hostname() == ownHost
	}
	if !slices.ContainsFunc(slices.Concat(p.Given, p.Routes), toAnthropic) {
		return
	}
	if settings.hasServerPolicy() {
		p.Given, p.Routes = slices.DeleteFunc(p.Given, toAnthropic), slices.DeleteFunc(p.Routes, toAnthropic)
		p.Warnings = append(p.Warnings, "Claude Code gets no proxy: with another base URL it would skip "+
			"your organisation's server-managed settings; --proxy https leaves the URL as it is")
		return
	}
	if !presets.IsTrue(env.Get("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")) {
		for _, s := range firstPartyFeatures {
			p.SetVariable(env, s.Name, s.Value)
		}
	}
}

// policyFile is where it keeps the settings that it has fetched from the organisation.
const policyFile = "remote-settings.json"

// hasServerPolicy reports whether an organisation has, or may at any time set, a policy on
// Anthropic's server. Only the Team and Enterprise plans can. Where the login is in the
// system's keychain, the account's own record tells the plan.
func (s setup) hasServerPolicy() bool {
	var cached map[string]json.RawMessage
	var login struct {
		ClaudeAiOauth struct{ SubscriptionType string }
		OauthAccount  struct{ OrganizationType string }
	}
	unsure := errors.Join(
		conffile.Load(filepath.Join(s.dir, policyFile), conffile.FromJSON, &cached),
		conffile.Load(filepath.Join(s.dir, ".credentials.json"), conffile.FromJSON, &login),
		conffile.Load(stateFile(), conffile.FromJSON, &login))
	plan := login.ClaudeAiOauth.SubscriptionType + " " + login.OauthAccount.OrganizationType
	return unsure != nil || len(cached) > 0 || strings.Contains(plan, "team") || strings.Contains(plan, "enterprise")
}
