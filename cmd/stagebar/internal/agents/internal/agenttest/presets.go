// Package agenttest has what the tests of the agents' presets and logs share.
package agenttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/internal/testkit"
)

// Here is the working directory, from the root of the machine that [SetUp] makes.
const Here = "home/project/sub/"

// SetUp makes a machine with nothing but these files and variables, and works in
// [Here]. Files are pairs of a path and a content.
func SetUp(t *testing.T, env string, files ...string) {
	root := testkit.Write(t, t.TempDir(), append(files, "home/project/.git/HEAD", "", Here+"file", "")...)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "" {
			t.Setenv(name, "") // so that it is put back
			testkit.Must(t, os.Unsetenv(name))
		}
	}
	for pair := range strings.FieldsSeq("HOME=ROOT/home USERPROFILE=ROOT/home " + env) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, "ROOT", root), "=")
		t.Setenv(name, value)
	}
	t.Chdir(filepath.Join(root, Here))
	conffile.SystemRoot = root
}

// Proxied returns the preset for a command under --proxy auto.
func Proxied(agent presets.Agent, command string) *presets.Preset {
	return presets.Read(strings.Fields(command), presets.Options{Agents: []presets.Agent{agent}, Proxy: true})
}

// Applied returns a preset's command line and variables, with its one proxy at http://us.
func Applied(p *presets.Preset) string {
	commandLine, env := p.Apply("", []string{"http://us"})
	return strings.Join(append(commandLine, env...), " ")
}

// ProxyCase is a command on a machine, with the routes that it is to get, the hosts that are to be
// read beside the providers', and a part of its warning.
type ProxyCase struct {
	Command, Env           string
	Files                  []string
	Routes, Hosts, Warning string
}

// CheckProxies checks which server a proxy would be given. Nothing connects. No warning may
// quote the word CANARY, which stands for a key.
func CheckProxies(t *testing.T, agent presets.Agent, cases map[string]ProxyCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			SetUp(t, c.Env, c.Files...)
			p := Proxied(agent, c.Command)
			var routes []string
			for _, route := range p.Routes {
				routes = append(routes, route.Variable+"="+route.Upstream.String())
			}
			testkit.Equal(t, strings.Join(p.NamedHosts.Names(), " "), c.Hosts)
			warnings := strings.Join(p.Warnings, "\n")
			testkit.Equal(t, strings.Join(routes, " "), c.Routes)
			if c.Warning == "" {
				testkit.Equal(t, warnings, "")
			}
			testkit.Has(t, warnings, c.Warning)
			testkit.Lacks(t, warnings, "CANARY")
		})
	}
}

// TelemetryCase is a command on a machine, with the arguments and the variables that it is to get.
type TelemetryCase struct {
	Command, Env       string
	Files              []string
	Args, Added        string
	OurTraces, OurLogs bool
}

// CheckTelemetry checks what turns an agent's telemetry on, with the receiver at http://us.
func CheckTelemetry(t *testing.T, agent presets.Agent, cases map[string]TelemetryCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			SetUp(t, c.Env, c.Files...)
			p := presets.Read(strings.Fields(c.Command), presets.Options{Agents: []presets.Agent{agent}, Telemetry: true})
			commandLine, added := p.Apply("http://us", nil)
			got := c
			got.Args, got.Added = strings.Join(commandLine[1:], " "), strings.Join(added, " ")
			got.OurTraces, got.OurLogs = p.OurTraces, p.OurLogs
			testkit.Equal(t, got, c)
			if isChanged := c.Added != "" || c.OurTraces; isChanged != (p.Summary() != "") {
				t.Errorf("the summary is %q, when the variables added are %q", p.Summary(), c.Added)
			}
		})
	}
}
