package work

// DefaultCap is the size in bytes at which the pack stage stops.
const DefaultCap = 750_000

// The parts of a prompt, in the order of prompt.csv.
const (
	PartTools      = "tools"
	PartSystem     = "system"
	PartUser       = "user"
	PartAssistant  = "assistant"
	PartToolResult = "tool_result"
)

// What can break a prompt's cache. BreakMessage is followed by the message's number.
const (
	BreakModel = "model"
	BreakTools = "tools"
	// BreakSettings is a parameter that is part of the cache's key, such as the thinking budget.
	BreakSettings = "settings"
	BreakSystem   = "system"
	BreakMessage  = "message "
	BreakExpired  = "expired"
	BreakServer   = "server"
)
