// Package pi is what stagebar knows of the pi coding agent.
package pi

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/findings"
)

// Log reads the files under .pi/agent/sessions.
var Log = agentlog.Format{
	Title: "pi", Service: "pi", Command: "pi",
	Places: places, Recognizes: recognizes, NewParser: newParser,
	Untold: "has no version and no first token, and does not time a compaction that follows an answer.",
}

// Advice is from the docs in pi's package: its commands, options, variables and MCP. It asks for no approvals.
var Advice = findings.Agent{
	Instructions: "AGENTS.md",
	Resume:       "pi --session",
	StartAfresh:  "/new",
	Compact:      "/compact",
	Effort:       "lower the level with /thinking",
	Model:        "pick a quicker model with /model",
	MCP:          "turn it off with /mcp",
	LongerCache:  "set PI_CACHE_RETENTION=long",
}
