package names

import "go.opentelemetry.io/otel/attribute"

// Attributes of the spans that stagebar run makes by watching its command.
const (
	// ProcessKey is the name of a program that the command started, such as "git add".
	ProcessKey = attribute.Key("stagebar.process.name")
	// ProcessCPUKey is its CPU time in milliseconds, with that of its children.
	ProcessCPUKey = attribute.Key("stagebar.process.cpu_ms")
	// ProcessSampledKey marks a run so short that others like it may have been missed.
	ProcessSampledKey = attribute.Key("stagebar.process.sampled")
	// ProcessHookKey marks a program that the agent runs as a hook.
	ProcessHookKey = attribute.Key("stagebar.process.hook")
	// ProcessHelperKey marks the whole life of a program that outlives the work that
	// began it. Each stretch in which it computes is a process span of its own.
	ProcessHelperKey = attribute.Key("stagebar.process.helper")
	// ProcessIndirectKey marks a stretch in which a helper computed, and a program that a helper started.
	ProcessIndirectKey = attribute.Key("stagebar.process.indirect")
	// OngoingKey marks a provisional span of a process, or of the terminal, that had not ended.
	OngoingKey = attribute.Key("stagebar.ongoing")
	// StoppedKey marks a stretch in which the command was stopped, or the machine slept.
	StoppedKey = attribute.Key("stagebar.stopped")
	// ListeningKey marks the time in which the command was a service, ready for requests on a port.
	ListeningKey = attribute.Key("stagebar.listening")
	// TerminalKey marks a stretch in which the command held its terminal in raw mode,
	// or read from it. Outside a turn, that is a person's time.
	TerminalKey = attribute.Key("stagebar.terminal")
)
