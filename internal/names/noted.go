package names

// NotedPrefix begins the key of a setting that stagebar noted by itself. It is
// recorded as any setting is, but is no variable of the user's experiment: diff
// shows that it changed, and never refuses a comparison over it.
const NotedPrefix = "noted."

// The keys of what is noted, after NotedPrefix.
const (
	// NotedEndpoint is the servers behind the proxies, as scheme://host.
	NotedEndpoint = "endpoint"
	// NotedTape is the tape from which the model was replayed, and NotedPace the
	// factor on its delays.
	NotedTape = "tape"
	NotedPace = "pace"
	// NotedIgnoreRules is the ignore rules in force, one "FILE: PATTERN" a line.
	NotedIgnoreRules = "ignore_rules"
)
