package work

// The owners of time that no span explains.
const (
	OwnerStartUp  = "(start-up)"
	OwnerShutdown = "(shutdown)"
	OwnerUnknown  = "(unknown)"
	OwnerPerson   = "(person)"
	OwnerIdle     = "(idle)"
)
