package claude

import "github.com/stagebar/stagebar/internal/analysis/findings"

// Advice is from code.claude.com/docs: permissions, hooks, commands, model-config,
// prompt-caching, tools-reference and terminal-config.
var Advice = findings.Agent{
	Instructions:  "CLAUDE.md",
	Resume:        "claude --resume",
	Allow:         "with /permissions, allow Bash(%s *)",
	Notify:        `set "preferredNotifChannel": "terminal_bell" in ~/.claude/settings.json`,
	Hooks:         `find it with /hooks and, if it need not stop the agent, give it "async": true`,
	StartAfresh:   "/clear",
	Compact:       "/compact",
	Effort:        "lower the effort with /effort",
	Model:         "pick a quicker model with /model or --model, or try /fast, which costs more",
	SubAgentModel: "give them a quicker model, with model: in a sub-agent's file or with CLAUDE_CODE_SUBAGENT_MODEL",
	MCP:           "turn it off with /mcp",
	Wait: "Run a long command in the foreground with a long timeout, or end your turn until it notifies you. " +
		"Do not poll with sleep.",
	LongerCache: `set "promptCacheTtl": "1h" in ~/.claude/settings.json; a write to that cache costs more`,
}
