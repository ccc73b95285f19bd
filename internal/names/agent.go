package names

import "go.opentelemetry.io/otel/attribute"

// Attributes that say what a coding agent's span is for.
const (
	// AgentKey is the command of the known agent whose log a span comes from, such as "claude".
	AgentKey = attribute.Key("stagebar.agent")
	// PromptedKey marks the span around the answer to one prompt.
	PromptedKey = attribute.Key("stagebar.turn")
	// PurposeKey is one of the purposes below, on a model call that is no step of the main loop.
	PurposeKey = attribute.Key("stagebar.call.purpose")
	// InterruptedKey marks a call that a person stopped.
	InterruptedKey = attribute.Key("stagebar.call.interrupted")
	// EffortKey is the reasoning effort that a model call asked for.
	EffortKey = attribute.Key("stagebar.call.effort")
)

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
	// MayHaveWaitedKey marks one whose time may include a person's approval.
	MayHaveWaitedKey = attribute.Key("stagebar.call.may_have_waited")
)
