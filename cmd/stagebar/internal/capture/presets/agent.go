package presets

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Agent says how to make the preset of one agent. Any of its functions may be nil.
type Agent struct {
	// Command is its program's name, and NPMPackage the name by which npx starts it.
	Command, NPMPackage string
	// Title is what messages call it.
	Title  string
	Client Client
	// Tools are those that do the work of a stage, under names that are not well known.
	Tools dialect.Tools

	// IsHeadless reports whether these arguments make it do one task and ask nothing.
	IsHeadless func(args []string) bool
	// Variables returns those that its own files add to its environment.
	Variables func(args []string) Variables
	// Embedded says that other programs start it, through an SDK. Its Telemetry may then set only variables.
	Embedded bool
	// Telemetry turns its telemetry on, or says why that is left as it is.
	Telemetry func(*Preset) error
	// BaseURLs names the servers that its settings put in place of the providers', or says why it cannot.
	BaseURLs func(*Preset) error
	// Finish runs last, whatever the options. It is for side effects that must be undone:
	// Claude Code, for one, turns features off when its base URL is a proxy's.
	Finish func(*Preset)
	// Configure returns the arguments and the added variables that give the agent the keys
	// from [Preset.SetConfig] and [Preset.ProxyConfig]. An agent that has such keys needs it.
	Configure func(args []string, settings []Setting) (newArgs, env []string)
}

// recognise returns the agent, and how many words of the command line name it.
func recognise(commandLine []string, agents []Agent) (known Agent, length int) {
	if len(commandLine) == 0 {
		return unknown, 0
	}
	program := strings.ToLower(filepath.Base(commandLine[0]))
	program = strings.TrimSuffix(strings.TrimSuffix(program, ".exe"), ".cmd")
	for _, known := range agents {
		if program == known.Command {
			return known, 1
		}
		if known.NPMPackage == "" || program != "npx" && program != "bunx" {
			continue
		}
		at := 1 + slices.IndexFunc(commandLine[1:], func(arg string) bool { return arg != "-y" && arg != "--yes" })
		if word := commandLine[at]; word == known.NPMPackage || strings.HasPrefix(word, known.NPMPackage+"@") {
			return known, at + 1
		}
	}
	return unknown, 1
}
