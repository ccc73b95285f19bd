package codex

import "github.com/stagebar/stagebar/internal/analysis/findings"

// Advice is from Codex's docs on rules, hooks, slash commands and its configuration, and from
// the limits of unified_exec in its source.
var Advice = findings.Agent{
	Instructions:  "AGENTS.md",
	Resume:        "codex resume",
	Allow:         "when Codex next asks about %s, tell it not to ask again; that rule runs it outside the sandbox",
	Notify:        "keep tui.notifications on, and let your terminal show them",
	Hooks:         "find it with /hooks, and turn it off there if this work does not need it",
	StartAfresh:   "/new",
	Compact:       "/compact",
	Effort:        "lower the effort with /model, or with model_reasoning_effort in ~/.codex/config.toml",
	Model:         "pick a quicker model with /model or --model, or try /fast, which costs more",
	SubAgentModel: "give them a quicker model, with agents.default_subagent_model in ~/.codex/config.toml",
	MCP:           "set enabled = false for it under mcp_servers in ~/.codex/config.toml",
	Wait:          "Wait for a long command with one empty write_stdin and a yield_time_ms of 300000.",
}
