// Package claude is what stagebar knows of Claude Code.
package claude

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

const title = "Claude Code"

// Preset turns its telemetry on, and finds its server.
var Preset = presets.Agent{
	Command: "claude", NPMPackage: "@anthropic-ai/claude-code", Title: title, Client: presets.NodeClient,
	IsHeadless: func(args []string) bool { return cmdline.Find(args, "-p", "--print") != "" },
	Telemetry:  turnTelemetryOn, BaseURLs: proxyBaseURL, Finish: keepBehaviour, Configure: configure,
	Variables: ownVariables, Embedded: true, // by the Claude Agent SDK
}

// Log reads the files under .claude/projects.
var Log = agentlog.Format{
	Title: title, Service: "claude-code", Command: "claude",
	Places: places, Recognizes: recognizes, NewParser: newParser, SubAgentFolder: subAgentFolder,
	SubAgentTools: []string{"Agent", "Task", "Workflow"},
}

// Processes tells its hooks, and the search programs that are built into it.
var Processes = processes.Traits{
	HookVariables: []string{"CLAUDE_PROJECT_DIR"},
	Aliases:       []string{"rg", "ugrep", "bfs"},
}
