package presets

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

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
)

const (
	anthropicVariable = "ANTHROPIC_BASE_URL"
	anthropicHost     = "api.anthropic.com"
	anthropicServer   = "https://" + anthropicHost
)

// claudeDetours send Claude Code's calls elsewhere than to ANTHROPIC_BASE_URL.
var claudeDetours = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

func claudeBaseURL(p *Preset) error {
	settings, err := readClaude(p.args)
	if err != nil {
		return err
	}
	env := settings.all()
	for _, name := range claudeDetours {
		if isTrue(settings.user[name]) || isTrue(settings.other[name]) || isTrue(os.Getenv(name)) {
			return fmt.Errorf("%s sends its calls to another provider", name)
		}
	}
	for _, name := range []string{"ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_CLIENT_CERT"} {
		if cmp.Or(env[name], os.Getenv(name)) != "" {
			return fmt.Errorf("it connects with %s, which the proxy does not", name)
		}
	}
	if err := env.checkForwardProxy(); err != nil {
		return err
	}
	if _, set := settings.other[anthropicVariable]; set {
		return errors.New("a project's, an administrator's or the command line's settings have their own " + anthropicVariable)
	}

	upstream, inSettings := settings.user[anthropicVariable]
	if !inSettings {
		upstream = os.Getenv(anthropicVariable)
	} else if flag := anyFlag(p.args, "--settings", "--setting-sources", "--bare", "--safe-mode"); flag != "" {
		return fmt.Errorf("its settings have %s, and %s changes which settings apply", anthropicVariable, flag)
	}
	if upstream == "" {
		upstream = anthropicServer
		if err := cmp.Or(settings.checkLogin(), checkDotenvs(anthropicVariable)); err != nil {
			return err
		}
	}
	if !inSettings {
		return p.proxyVariable(anthropicVariable, upstream)
	}
	err = p.proxyFlag(anthropicVariable, upstream)
	for i := range p.Routes { // It has this one, or none.
		p.Routes[i].Current = settings.serverOfKeys(p.Routes[i].Upstream, p.args)
	}
	return err
}

// serverOfKeys follows a switch of provider in the settings, which Claude Code reads again
// when they change. It may use its first key for a moment longer.
func (s claudeSettings) serverOfKeys(first *url.URL, args []string) func(keys ...string) (*url.URL, error) {
	firstKey := cmp.Or(s.user["ANTHROPIC_AUTH_TOKEN"], s.user["ANTHROPIC_API_KEY"])
	return func(keys ...string) (*url.URL, error) {
		if firstKey != "" && cmp.Or(keys...) == firstKey {
			return first, nil
		}
		now, err := readClaude(args)
		if err != nil {
			return nil, err
		}
		route, err := proxy.Parse("URL=" + cmp.Or(now.all()[anthropicVariable], os.Getenv(anthropicVariable), anthropicServer))
		return route.Upstream, err
	}
}

// claudeOnItsOwnHost turns on what Claude Code does only when its base URL is Anthropic's.
var claudeOnItsOwnHost = []setting{
	{name: "ENABLE_TOOL_SEARCH", value: "true"},
	{name: "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING", value: "1"},
	// The models' full context windows, and the betas that it asks for.
	{name: "_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL", value: "1"},
}

// prepareClaude keeps Claude Code the same agent behind a proxy to Anthropic, or takes that proxy away.
func prepareClaude(p *Preset) {
	settings, _ := readClaude(p.args) // What could be read still counts.
	env := settings.all()
	p.Network = nodeClient.network(env)
	toAnthropic := func(r proxy.Route) bool {
		return r.Variable == anthropicVariable && r.Upstream.Hostname() == anthropicHost
	}
	if !slices.ContainsFunc(slices.Concat(p.Given, p.Routes), toAnthropic) {
		return
	}
	if settings.hasServerPolicy() {
		p.Given, p.Routes = slices.DeleteFunc(p.Given, toAnthropic), slices.DeleteFunc(p.Routes, toAnthropic)
		p.Warnings = append(p.Warnings, "Claude Code gets no proxy: with another base URL it would skip your organisation's "+
			"server-managed settings; its own spans time the calls")
		return
	}
	if !isTrue(env.get("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")) {
		for _, s := range claudeOnItsOwnHost {
			p.setVariable(env, s.name, s.value)
		}
	}
}

// claudePolicyFile is where it keeps the settings that it has fetched from the organisation.
const claudePolicyFile = "remote-settings.json"

// hasServerPolicy reports whether an organisation has, or may at any time set, a policy on
// Anthropic's server. Only the Team and Enterprise plans can. Where the login is in the
// system's keychain, the account's own record tells the plan.
func (s claudeSettings) hasServerPolicy() bool {
	var cached map[string]json.RawMessage
	var login struct {
		ClaudeAiOauth struct{ SubscriptionType string }
		OauthAccount  struct{ OrganizationType string }
	}
	unsure := errors.Join(
		load(filepath.Join(s.dir, claudePolicyFile), fromJSON, &cached),
		load(filepath.Join(s.dir, ".credentials.json"), fromJSON, &login),
		load(claudeStateFile(), fromJSON, &login))
	plan := login.ClaudeAiOauth.SubscriptionType + " " + login.OauthAccount.OrganizationType
	return unsure != nil || len(cached) > 0 || strings.Contains(plan, "team") || strings.Contains(plan, "enterprise")
}

// checkLogin fails if the login may have a server of its own. A key, and a Claude account, have none.
func (s claudeSettings) checkLogin() error {
	env := s.all()
	var login struct{ EnterpriseGateway *struct{} }
	if err := load(filepath.Join(s.dir, ".credentials.json"), fromJSON, &login); err != nil {
		return err
	}
	if s.gateway || login.EnterpriseGateway != nil || env.get("CLAUDE_CODE_CUSTOM_OAUTH_URL") != "" {
		return errors.New("its login is to a gateway")
	}
	profiles := cmp.Or(env.get("ANTHROPIC_CONFIG_DIR"), filepath.Join(configHome(), "anthropic"))
	if env.get("ANTHROPIC_PROFILE") != "" || exists(filepath.Join(profiles, "configs")) {
		return errors.New("an Anthropic profile may name another server; set " + anthropicVariable + " to the one that is meant")
	}
	return nil
}
