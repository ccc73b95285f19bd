package work

// The owners of time that no span explains.
const (
	OwnerStartUp  = "(start-up)"
	OwnerShutdown = "(shutdown)"
	OwnerUnknown  = "(unknown)"
	OwnerPerson   = "(person)"
	OwnerIdle     = "(idle)"
)

// The owners of time that is no model's or tool's own.
const (
	OwnerApproval   = "(approval)"
	OwnerCompaction = "(compaction)"
	OwnerHooks      = "(hooks)"
	OwnerBackground = "(background)"
)

// These stand where a command's name would: for a wait that is for a sub-agent, and for a command that nothing names.
const (
	SubAgentWork = "sub-agent"
	UnnamedWork  = "a background command"
)

// StageOfOwner returns the stage of an owner that a span may name as its own, or NoStage.
func StageOfOwner(owner string) Stage {
	switch owner {
	case OwnerApproval:
		return Wait
	case OwnerHooks:
		return Other
	case OwnerBackground:
		return Tool
	case OwnerIdle:
		return Idle
	}
	return NoStage
}
