package opencode

import "github.com/stagebar/stagebar/internal/analysis/findings"

// Advice is from opencode.ai/docs: permissions, agents, mcp-servers and tui.
var Advice = findings.Agent{
	Instructions:  "AGENTS.md",
	Resume:        "opencode --session",
	Allow:         `add "%s*": "allow" to permission.bash in opencode.json`,
	StartAfresh:   "/new",
	Compact:       "/compact",
	Effort:        "choose a lower reasoning variant with Ctrl+T",
	Model:         "pick a quicker model with /models or --model",
	SubAgentModel: "give them a quicker model, with agent.NAME.model in opencode.json",
	MCP:           `set "enabled": false for it under mcp in opencode.json`,
	LogPadsCalls:  true,
}
