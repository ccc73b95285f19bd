// Package codex is what stagebar knows of OpenAI's Codex.
package codex

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

const title = "Codex"

// Preset turns its telemetry on, and finds its server.
var Preset = presets.Agent{
	Command: "codex", NPMPackage: "@openai/codex", Title: title, Client: presets.CurlLike,
	IsHeadless: isHeadless, Telemetry: turnTelemetryOn, BaseURLs: proxyBaseURL, Configure: configure,
}

// Log reads the files under .codex/sessions.
var Log = agentlog.Format{
	Title: title, Service: "codex", Command: "codex",
	Places: places, Recognizes: recognizes, NewParser: newParser,
	TitleFile: titleFile, ReadTitles: readTitles,
	SubAgentTools: []string{"spawn_agent"},
}

// Processes tells its sandbox, and the tools that it runs through its own executable.
var Processes = processes.Traits{
	Wrappers: []string{"codex-linux-sandbox"},
	Aliases:  []string{"apply_patch", "exe"},
}
