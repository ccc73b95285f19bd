// Package gemini is what stagebar knows of Gemini CLI.
package gemini

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
)

// Preset turns its telemetry on, and finds its server.
var Preset = presets.Agent{
	Command: "gemini", NPMPackage: "@google/gemini-cli", Title: "Gemini CLI", Client: presets.NodeClient,
	IsHeadless: func(args []string) bool { return cmdline.Find(args, "-p", "--prompt") != "" },
	Telemetry:  turnTelemetryOn, BaseURLs: proxyBaseURLs, Finish: keepOwnCollector, Variables: ownVariables,
}

// Processes tells its hooks.
var Processes = processes.Traits{HookVariables: []string{"GEMINI_PROJECT_DIR"}}
