package presets

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
)

// agent is what we know of one agent.
type agent struct {
	command, npmPackage, title string
	// headless reports whether these arguments make it do one task and ask nothing.
	headless func(args []string) bool
	// telemetry and baseURLs add to the preset, or say why they cannot.
	telemetry, baseURLs func(p *Preset) error
	client              client
	// prepare comes last, whatever is wanted, and keeps the agent as it is under what the others did.
	prepare func(p *Preset)
	// configure returns the arguments and the added variables that give the agent
	// the settings which are not variables themselves.
	configure func(args []string, settings []setting) (newArgs, env []string)
}

var agents = []agent{claude, codex, gemini, opencode}

// setting is a variable, or a key of the agent's configuration.
type setting struct {
	name, value string
	inConfig    bool
}

// receiverURL stands in a value for the receiver's URL, which is known only later.
const receiverURL = "{receiver}"

// Options say what is wanted of a preset.
type Options struct {
	Telemetry bool
	Proxy     bool
	// Given are the proxies that the user has named. Their variables are left to them.
	Given []proxy.Route
}

// Preset is how one command is to be changed.
type Preset struct {
	// Agent is the known agent's command, or empty for any other.
	Agent string
	// Headless says that the agent will not wait for a person.
	Headless bool
	// Given are the proxies that the user has named, but for one that would bypass a policy.
	// Routes are the further base URLs to proxy.
	Given, Routes []proxy.Route
	// Network is how the agent would have reached them.
	Network proxy.Network
	// OwnCollector says that the agent's own settings name a collector, which our variables would beat.
	OwnCollector bool
	// OurTraces and OurLogs say that the agent sends these, and with the logs its
	// metrics, only because of us. They may hold what the user never meant to send.
	OurTraces, OurLogs bool
	// Warnings say what was left undone, and why.
	Warnings []string

	agent          agent
	launcher, args []string // the command line, cut after the agent's name
	settings       []setting
	routeInConfig  map[string]bool
}

// Read returns the preset for a command line, in this environment and working directory.
func Read(commandLine []string, options Options) *Preset {
	known, length := recognise(commandLine)
	p := &Preset{
		Agent: known.command, agent: known, launcher: commandLine[:length], args: commandLine[length:],
		Given: slices.Clone(options.Given), Network: known.client.network(nil), routeInConfig: map[string]bool{},
	}
	p.Headless = known.headless != nil && known.headless(p.args)
	if options.Telemetry && known.telemetry != nil {
		if err := known.telemetry(p); err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s's telemetry is left as it is: %v", known.title, err))
		}
	}
	if options.Proxy {
		if err := known.baseURLs(p); err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("--proxy auto does not proxy %s: %v", known.title, err))
		}
	}
	if known.prepare != nil {
		known.prepare(p)
	}
	return p
}

// recognise returns the agent, and how many words of the command line name it.
func recognise(commandLine []string) (known agent, length int) {
	program := strings.ToLower(filepath.Base(commandLine[0]))
	program = strings.TrimSuffix(strings.TrimSuffix(program, ".exe"), ".cmd")
	for _, known := range agents {
		if program == known.command {
			return known, 1
		}
		if program != "npx" && program != "bunx" {
			continue
		}
		at := 1 + slices.IndexFunc(commandLine[1:], func(arg string) bool { return arg != "-y" && arg != "--yes" })
		if word := commandLine[at]; word == known.npmPackage || strings.HasPrefix(word, known.npmPackage+"@") {
			return known, at + 1
		}
	}
	return unknown, 1
}

// setVariable sets a variable unless the user has, and reports whether it did.
func (p *Preset) setVariable(env variables, name, value string) bool {
	if env.get(name) != "" {
		return false
	}
	p.settings = append(p.settings, setting{name: name, value: value})
	return true
}

func (p *Preset) setConfig(key, value string) {
	p.settings = append(p.settings, setting{name: key, value: value, inConfig: true})
}

// proxyVariable asks for a proxy in front of upstream, whose URL goes into a variable.
func (p *Preset) proxyVariable(name, upstream string) error {
	route, err := proxy.Parse("URL=" + strings.TrimSpace(upstream))
	if err != nil {
		return fmt.Errorf("%s is not an http or https URL", name) // It is not quoted, as it may hold a key.
	}
	route.Variable = name
	if !slices.ContainsFunc(p.Given, func(given proxy.Route) bool { return given.Variable == name }) {
		p.Routes = append(p.Routes, route)
	}
	return nil
}

// proxyConfig is like proxyVariable, for a key of the agent's configuration.
func (p *Preset) proxyConfig(key, upstream string) error {
	p.routeInConfig[key] = true
	return p.proxyVariable(key, upstream)
}

// proxyFlag is like proxyConfig, for an agent that takes its configuration on the
// command line, which every user of the machine can read.
func (p *Preset) proxyFlag(key, upstream string) error {
	if strings.ContainsAny(upstream, "@?") {
		return fmt.Errorf("%s has a user or a query, which would then show on its command line", key)
	}
	return p.proxyConfig(key, upstream)
}

// Apply returns the command line to run and the variables to add. It takes the
// receiver's URL, and the URL of the proxy for each of the routes.
func (p *Preset) Apply(receiver string, proxies []string) (commandLine, env []string) {
	settings := slices.Clone(p.settings)
	for i, route := range p.Routes {
		settings = append(settings, setting{route.Variable, proxies[i], p.routeInConfig[route.Variable]})
	}
	var config []setting
	for _, s := range settings {
		s.value = strings.ReplaceAll(s.value, receiverURL, receiver)
		if s.inConfig {
			config = append(config, s)
		} else {
			env = append(env, s.name+"="+s.value)
		}
	}
	args := p.args
	if len(config) > 0 {
		var more []string
		args, more = p.agent.configure(args, config)
		env = append(env, more...)
	}
	return slices.Concat(p.launcher, args), env
}

// Summary says in one line what is set, or nothing if nothing is. Of a URL it gives
// only the host.
func (p *Preset) Summary() string {
	var parts []string
	for _, s := range p.settings {
		if strings.Contains(s.value, receiverURL) {
			parts = append(parts, s.name)
		} else {
			parts = append(parts, s.name+"="+s.value)
		}
	}
	for _, route := range p.Routes {
		parts = append(parts, route.Variable+" (a proxy to "+route.Upstream.Host+")")
	}
	if len(parts) == 0 {
		return ""
	}
	return "for this run of " + p.agent.title + ", set " + strings.Join(parts, ", ")
}
