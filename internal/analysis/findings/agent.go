package findings

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
)

// Agent is what the user of one coding agent can do about a finding, in that agent's own
// words. Such a reader can change settings and instructions, and no code. Each text is an
// imperative, and one that is empty has a general one in its place.
type Agent struct {
	// Instructions is the file that the agent reads at the start of a session, such as "CLAUDE.md".
	Instructions string
	// Resume is the command that goes on with a session, without the session's id.
	Resume string
	// Allow lets one command run unasked. It has %s where the command goes.
	Allow string
	// Notify has the agent call its user when it asks something.
	Notify string
	// Hooks finds a hook, and takes it off the agent's path.
	Hooks string
	// StartAfresh drops the history, and Compact summarises it. Both are commands, such as "/clear".
	StartAfresh, Compact string
	// Effort lowers the reasoning effort, Model picks a quicker model, and SubAgentModel does so for sub-agents.
	Effort, Model, SubAgentModel string
	// MCP turns an MCP server off.
	MCP string
	// Wait is a line for the instructions, on how to wait for a long command without polling.
	Wait string
	// LongerCache keeps a prompt for an hour. It stays empty if the agent has no such setting.
	LongerCache string
	// LogPadsCalls says that a model call in its log includes the agent's own work before the request.
	LogPadsCalls bool
}

// Agents has the known coding agents, by their commands.
type Agents map[string]Agent

// orGeneral fills in what holds for any coding agent.
func (a Agent) orGeneral() Agent {
	a.Instructions = cmp.Or(a.Instructions, "the agent's instructions")
	a.Allow = cmp.Or(a.Allow, "allow %s in the agent's settings")
	a.Notify = cmp.Or(a.Notify, "turn on the agent's notifications")
	a.Hooks = cmp.Or(a.Hooks, "take it out of the agent's settings")
	a.StartAfresh = cmp.Or(a.StartAfresh, "a new session")
	a.Compact = cmp.Or(a.Compact, "a compaction")
	a.Effort = cmp.Or(a.Effort, "lower the reasoning effort or the thinking budget")
	a.Model = cmp.Or(a.Model, "pick a quicker model")
	a.SubAgentModel = cmp.Or(a.SubAgentModel, "give the sub-agents a quicker model")
	a.MCP = cmp.Or(a.MCP, "turn it off in the agent's settings")
	a.Wait = cmp.Or(a.Wait, "Run a long command in the foreground, with a timeout that lets it finish. Do not poll it.")
	return a
}

// instruct returns the advice to add a line to the agent's instructions.
func (a Agent) instruct(line string) string { return "add to " + a.Instructions + `: "` + line + `"` }

// ofCodingAgent reports whether the run is that of a known coding agent, whose code the reader cannot change.
func (s subject) ofCodingAgent() bool { return s.mainAgent != "" }

// agent returns the advice for the agent that did most of the work.
func (s subject) agent() Agent { return s.Agents[s.mainAgent].orGeneral() }

// agentOf returns the advice for the agent that spent the most time in some nodes. A week's logs may be of several.
func (s subject) agentOf(is func(*tree.Node) bool) Agent {
	times := map[string]int64{}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Turn != tree.None && is(n) {
			times[s.Turns[n.Turn].Agent] = plus(times[s.Turns[n.Turn].Agent], n.Interval().Length())
		}
	}
	command, _ := largestOf(times)
	return s.Agents[cmp.Or(command, s.mainAgent)].orGeneral()
}

// mainAgentOf returns the command of the coding agent whose turns took the longest, if any did.
func mainAgentOf(t *timeline.Timeline) string {
	times := map[string]int64{}
	for i := range t.Turns {
		times[t.Turns[i].Agent] = plus(times[t.Turns[i].Agent], int64(t.Turns[i].Active()))
	}
	command, _ := largestOf(times)
	return command
}

func named(owner string) func(*tree.Node) bool {
	return func(n *tree.Node) bool { return n.Name == owner }
}

func running(command string) func(*tree.Node) bool {
	return func(n *tree.Node) bool { return n.Facts().Command == command }
}
