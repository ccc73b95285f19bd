package gemini

import "github.com/stagebar/stagebar/internal/analysis/findings"

// Advice is from the reference of Gemini CLI's commands, configuration and hooks.
var Advice = findings.Agent{
	Instructions:  "GEMINI.md",
	Resume:        "gemini --resume",
	Allow:         `add "run_shell_command(%s)" to tools.allowed in .gemini/settings.json`,
	Notify:        "set general.enableNotifications in ~/.gemini/settings.json",
	Hooks:         "find it with /hooks panel, and take it out of settings.json if this work does not need it",
	StartAfresh:   "/clear",
	Compact:       "/compress",
	Effort:        "lower thinkingConfig.thinkingBudget under modelConfigs in settings.json",
	Model:         "pick a quicker model with /model or --model",
	SubAgentModel: "give them a quicker model with /agents config",
	MCP:           "turn it off with /mcp disable",
}
