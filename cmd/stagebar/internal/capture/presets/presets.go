package presets

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Setting is a variable, or a key of the agent's configuration.
type Setting struct {
	Name, Value string
	inConfig    bool
	inCase      bool // it is for an agent that the command may never start
}

// ReceiverURL stands in a value for the receiver's URL, which is known only later.
const ReceiverURL = "{receiver}"

// Options say what is wanted of a preset.
type Options struct {
	// Agents are those to look for. Any other command gets only what suits every program.
	Agents    []Agent
	Telemetry bool
	// Proxy asks for whichever proxies the agent needs. KnownHosts asks only to read the providers' hosts,
	// and Hosts are others that the user has named.
	Proxy, KnownHosts bool
	Hosts             proxy.Hosts
	// Taped says that a tape is recorded or replayed.
	Taped bool
	// Given are the proxies that the user has named. Their variables are left to them.
	Given []proxy.Route
}

// Preset is how one command is to be changed.
type Preset struct {
	// Agent is the known agent's command, or empty for any other.
	Agent string
	// Args are the arguments that follow the agent's name.
	Args []string
	// Tools are those of [Agent.Tools].
	Tools dialect.Tools
	// Headless says that the agent will not wait for a person.
	Headless bool
	// Given are the proxies that the user has named, but for one that would bypass a policy.
	// Routes are the further base URLs to proxy.
	Given, Routes []proxy.Route
	// Hosts are all that are to be read through HTTPS_PROXY: the providers' if ReadsKnownHosts, and NamedHosts.
	Hosts, NamedHosts proxy.Hosts
	ReadsKnownHosts   bool
	// OwnVariables are those that the agent's own files give it.
	OwnVariables Variables
	// Network is how the agent would have reached them.
	Network proxy.Network
	// OwnCollector says that the agent's own settings name a collector, which our variables would beat.
	OwnCollector bool
	// OurTraces and OurLogs say that the agent sends these, and with the logs its
	// metrics, only because of us. They may hold what the user never meant to send.
	OurTraces, OurLogs bool
	// Warnings say what was left undone, and why.
	Warnings []string

	agent Agent
	// needsBaseURL is for a tape of an unknown agent. Were that to ignore HTTPS_PROXY,
	// a replay would call its real model.
	needsBaseURL  bool
	launcher      []string // the command line up to the agent's name
	settings      []Setting
	routeInConfig map[string]bool
}

// Read returns the preset for a command line, in this environment and working directory.
func Read(commandLine []string, options Options) *Preset {
	known, length := recognise(commandLine, options.Agents)
	p := &Preset{
		Agent: known.Command, agent: known, launcher: commandLine[:length], Args: commandLine[length:], Tools: known.Tools,
		Given: slices.Clone(options.Given), routeInConfig: map[string]bool{},
	}
	p.needsBaseURL = options.Taped && known.Command == ""
	if known.Variables != nil {
		p.OwnVariables = known.Variables(p.Args)
	}
	p.Network = known.Client.Network(p.OwnVariables)
	if p.ReadsKnownHosts = options.Proxy || options.KnownHosts; p.ReadsKnownHosts {
		p.Hosts = proxy.KnownHosts()
	}
	for _, host := range options.Hosts { // A provider's host keeps its paths, so that no login is recorded.
		known, isKnown := proxy.KnownHosts().Find(net.JoinHostPort(host.Name, host.Port))
		if isKnown {
			host.Paths = known.Paths
		}
		p.addHosts(host)
	}
	p.Headless = known.IsHeadless != nil && known.IsHeadless(p.Args)
	if options.Telemetry && known.Telemetry != nil {
		if err := known.Telemetry(p); err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s's telemetry is left as it is: %v", known.Title, err))
		}
	}
	if options.Telemetry && known.Command == "" {
		p.prepareFor(options.Agents)
	}
	if options.Proxy && known.BaseURLs != nil {
		if err := known.BaseURLs(p); err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("--proxy auto may miss the server of %s: %v", known.Title, err))
		}
	}
	if known.Finish != nil {
		known.Finish(p)
	}
	return p
}

// SetVariable sets a variable unless the user has, and reports whether it did.
func (p *Preset) SetVariable(env Variables, name, value string) bool {
	if env.Get(name) != "" {
		return false
	}
	p.settings = append(p.settings, Setting{Name: name, Value: value})
	return true
}

// SetConfig sets a key of the agent's configuration, by way of [Agent.Configure].
func (p *Preset) SetConfig(key, value string) {
	p.settings = append(p.settings, Setting{Name: key, Value: value, inConfig: true})
}

// Apply returns the command line to run and the variables to add. It takes the
// receiver's URL, and the URL of the proxy for each of the routes.
func (p *Preset) Apply(receiver string, proxies []string) (commandLine, env []string) {
	settings := slices.Clone(p.settings)
	for i, route := range p.Routes {
		name := route.Variable
		settings = append(settings, Setting{Name: name, Value: proxies[i], inConfig: p.routeInConfig[name]})
	}
	var config []Setting
	for _, s := range settings {
		s.Value = strings.ReplaceAll(s.Value, ReceiverURL, receiver)
		if s.inConfig {
			config = append(config, s)
		} else {
			env = append(env, s.Name+"="+s.Value)
		}
	}
	args := p.Args
	if len(config) > 0 {
		var more []string
		args, more = p.agent.Configure(args, config)
		env = append(env, more...)
	}
	return slices.Concat(p.launcher, args), env
}

// Summary says in one line what is set, or nothing if nothing is. Of a URL it gives
// only the host.
func (p *Preset) Summary() string {
	var parts []string
	for _, s := range p.settings {
		switch {
		case s.inCase:
		case strings.Contains(s.Value, ReceiverURL):
			parts = append(parts, s.Name)
		default:
			parts = append(parts, s.Name+"="+s.Value)
		}
	}
	for _, route := range p.Routes {
		parts = append(parts, route.Variable+" (a proxy to "+route.Upstream.Host+")")
	}
	if len(parts) == 0 {
		return ""
	}
	return "for this run of " + p.agent.Title + ", set " + strings.Join(parts, ", ")
}
