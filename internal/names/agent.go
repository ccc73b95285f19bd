package names

import "go.opentelemetry.io/otel/attribute"

// Attributes that say what a coding agent's span is for.
const (
	// AgentKey is the command of the known agent whose log a span comes from, such as "claude".
	AgentKey = attribute.Key("stagebar.agent")
	// PromptedKey marks the span around the answer to one prompt.
	PromptedKey = attribute.Key("stagebar.turn")
	// NumberKey is that turn's place in its session, and VersionKey the agent's release. UnreadLinesKey counts
	// the lines of its log that were not understood.
	NumberKey      = attribute.Key("stagebar.turn.number")
	VersionKey     = attribute.Key("stagebar.agent.version")
	UnreadLinesKey = attribute.Key("stagebar.log.unread_lines")
	// ProjectKey is the name of the repository's folder. It never leaves the machine.
	ProjectKey = attribute.Key("stagebar.project")
	// CostKey is the agent's own figure for a model call, in US dollars.
	CostKey = attribute.Key("stagebar.call.cost_usd")
	// PurposeKey is one of the purposes below, on a model call that is no step of the main loop.
	PurposeKey = attribute.Key("stagebar.call.purpose")
	// InterruptedKey marks a call that a person stopped.
	InterruptedKey = attribute.Key("stagebar.call.interrupted")
	// EffortKey is the reasoning effort that a model call asked for.
	EffortKey = attribute.Key("stagebar.call.effort")
)

// ScopeLogs is the scope of the spans that are read from a log.
const ScopeLogs = Module + "/agentlog"

// SpanTurn is the root of a turn that was read from a log.
const SpanTurn = "turn"

// The values of PurposeKey.
const (
	PurposeCompaction   = "compaction"
	PurposeAside        = "aside"
	PurposeNotification = "notification"
	PurposeSubAgent     = "sub-agent"
)

// Attributes of a tool call.
const (
	// CommandKey names what it ran or waited for, such as "npm run lint". A hook has it too.
	CommandKey = attribute.Key("stagebar.call.command")
	// PollsKey marks one that only waits for other work, and LaunchesKey one that leaves its own running.
	PollsKey    = attribute.Key("stagebar.call.polls")
	LaunchesKey = attribute.Key("stagebar.call.launches")
	// ReadOnlyKey marks one that changes nothing which another tool reads.
	ReadOnlyKey = attribute.Key("stagebar.call.read_only")
	// MayHaveWaitedKey marks one whose time may include a person's approval.
	MayHaveWaitedKey = attribute.Key("stagebar.call.may_have_waited")
	// UntimedKey marks one that waited past its timeout, so that its own time is not known.
	UntimedKey = attribute.Key("stagebar.call.untimed")
)
