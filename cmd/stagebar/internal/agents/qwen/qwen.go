// Package qwen is what stagebar knows of Qwen Code.
package qwen

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/findings"
)

// Log reads the files under .qwen/projects.
var Log = agentlog.Format{
	Title: "Qwen Code", Service: "qwen-code", Command: "qwen",
	Places: places, Recognizes: recognizes, NewParser: newParser,
	SubAgentTools: []string{"agent", "task"},
	Untold: `counts a retry's wait as the model's time, and an approval that was answered "always" as the tool's. ` +
		"It leaves out side calls, as for a title.",
}

// Advice is from the docs in Qwen Code's package: its settings, commands and sub-agents.
var Advice = findings.Agent{
	Instructions:  "QWEN.md",
	Resume:        "qwen --resume",
	Allow:         `add "Bash(%s *)" to permissions.allow in .qwen/settings.json`,
	Notify:        "keep general.terminalBell on in ~/.qwen/settings.json",
	Hooks:         "find it with /hooks, and take it out of settings.json if this work does not need it",
	StartAfresh:   "/clear",
	Compact:       "/compress",
	Effort:        "lower the effort with /effort",
	Model:         "pick a quicker model with /model",
	SubAgentModel: "give them a quicker model, with model: in their definitions",
}
