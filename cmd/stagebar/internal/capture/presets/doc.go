// Package presets changes how an agent is started, so that it can be measured. A command line
// goes into [Read]. Out come the variables and flags that turn the agent's telemetry on
// for one run, and the base URLs in front of which a proxy may stand.
//
// Three rules hold for every agent. No file is written. What the user has set wins.
// And a proxy is given only the server that the agent would have used itself, since
// it passes on the agent's key: where that server is in doubt, there is no proxy.
//
// What is particular to an agent is an [Agent], in its folder below package agents.
package presets
