package processes

// Traits are what is particular to the processes of some agents.
type Traits struct {
	// HookVariables are what an agent adds to the environment of a hook.
	HookVariables []string
	// Wrappers are an agent's own programs that only run another, as a sandbox does.
	Wrappers []string
	// Aliases are names under which an agent runs its own executable as another program.
	Aliases []string
}
