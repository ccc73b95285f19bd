// Package agents lists the coding agents that stagebar knows. Each has a folder here with
// all that is particular to it, in up to four parts, any of which it may lack:
//
//   - a [presets.Agent], with which run turns its telemetry on and finds its server;
//   - an [agentlog.Format], with which report reads its logs;
//   - [processes.Traits], by which its hooks and its own programs are told from its tools;
//   - a [findings.Agent], with which advice names its settings and commands.
//
// To add an agent, write such a folder and add a row to the table. If one of its tools does
// the work of a stage, and [dialect.ToolStage] does not know the name, list it in the Tools
// of its preset and of its log.
package agents

import (
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/claude"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/cline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/codex"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/copilot"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/gemini"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/opencode"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/pi"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/qwen"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/findings"
)

// table has a row for each agent. Where two formats would recognize one log, the later wins:
// Qwen Code's lines have all that tells Claude Code's.
var table = []struct {
	command   string
	preset    *presets.Agent
	log       *agentlog.Format
	processes processes.Traits
	advice    findings.Agent
}{
	{"claude", &claude.Preset, &claude.Log, claude.Processes, claude.Advice},
	{"codex", &codex.Preset, &codex.Log, codex.Processes, codex.Advice},
	{"gemini", &gemini.Preset, &gemini.Log, gemini.Processes, gemini.Advice},
	{command: "opencode", preset: &opencode.Preset, log: &opencode.Log, advice: opencode.Advice},
	{command: "qwen", log: &qwen.Log, advice: qwen.Advice},
	{command: "pi", log: &pi.Log, advice: pi.Advice},
	{command: "copilot", log: &copilot.Log, advice: copilot.Advice},
	{command: "cline", log: &cline.Log, advice: cline.Advice},
}

// Advice returns what the user of each agent can do about a finding.
func Advice() findings.Agents {
	all := findings.Agents{}
	for _, row := range table {
		all[row.command] = row.advice
	}
	return all
}

// Presets returns the agents that have a preset.
func Presets() (all []presets.Agent) {
	for _, row := range table {
		if row.preset != nil {
			all = append(all, *row.preset)
		}
	}
	return all
}

// Logs returns the formats of the logs that can be read.
func Logs() (all []*agentlog.Format) {
	for _, row := range table {
		if row.log != nil {
			all = append(all, row.log)
		}
	}
	return all
}

// Untold returns what each agent's log never tells, as [analysis.Context] has it.
func Untold() map[string]string {
	all := map[string]string{}
	for _, format := range Logs() {
		if format.Untold != "" {
			all[format.Command] = "of " + format.Title + " " + format.Untold
		}
	}
	return all
}

// Processes returns the traits of all the agents together, since a command such as a
// script may start any of them.
func Processes() (all processes.Traits) {
	for _, row := range table {
		all.HookVariables = append(all.HookVariables, row.processes.HookVariables...)
		all.Wrappers = append(all.Wrappers, row.processes.Wrappers...)
		all.Aliases = append(all.Aliases, row.processes.Aliases...)
	}
	return all
}

// Commands names the commands that have a preset, as in "claude, codex and gemini".
func Commands() string {
	var commands []string
	for _, agent := range Presets() {
		commands = append(commands, agent.Command)
	}
	return enumerate(commands, "and")
}

// WithLogs names the agents whose logs can be read, as in "Claude Code or Codex".
func WithLogs() string {
	var titles []string
	for _, format := range Logs() {
		titles = append(titles, format.Title)
	}
	return enumerate(titles, "or")
}

// enumerate takes at least two names.
func enumerate(names []string, conjunction string) string {
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}
