// Package copilot is what stagebar knows of GitHub's Copilot CLI.
package copilot

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/findings"
)

// Log reads the files under .copilot/session-state.
var Log = agentlog.Format{
	Title: "Copilot CLI", Service: "github-copilot", Command: "copilot",
	Places: places, Recognizes: recognizes, NewParser: newParser,
	TitleFile: titleFile, ReadTitles: readTitle,
	SubAgentTools: []string{"task"},
	Untold:        "leaves out an attempt that was retried. Its older versions do not count a call's input.",
}

// Advice is from Copilot CLI's reference, and its own help on commands and configuration.
var Advice = findings.Agent{
	Instructions:  ".github/copilot-instructions.md",
	Resume:        "copilot --resume",
	Allow:         "start it with --allow-tool='shell(%s)'",
	Notify:        `set "notifications": true in ~/.copilot/settings.json`,
	StartAfresh:   "/new",
	Compact:       "/compact",
	Effort:        `set "effortLevel": "low" in ~/.copilot/settings.json`,
	Model:         "pick a quicker model with /model",
	SubAgentModel: "give them a quicker model with /subagents",
	MCP:           "turn it off with /mcp",
}
