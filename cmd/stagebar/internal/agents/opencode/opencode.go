// Package opencode is what stagebar knows of opencode.
package opencode

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// Preset turns its telemetry on, and finds its providers' servers.
var Preset = presets.Agent{
	Command: "opencode", NPMPackage: "opencode-ai", Title: "opencode", Client: presets.BunClient,
	IsHeadless: func(args []string) bool { return isRun(args) && cmdline.Find(args, "-i", "--interactive") == "" },
	Telemetry:  turnTelemetryOn, BaseURLs: proxyBaseURLs, Configure: configure,
}
