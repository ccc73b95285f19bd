// Package presets changes how an agent is started, so that it can be measured. A command line
// goes into [Read]. Out come the variables and flags that turn the agent's telemetry on
// for one run, and the servers that a proxy is to stand before.
//
// Three rules hold for every agent. No file is written. What the user has set wins. And a base URL
// is changed only where HTTPS_PROXY cannot reach its server, and that server is beyond doubt,
// since the proxy then passes the agent's key on.
//
// What is particular to an agent is an [Agent], in its folder below package agents.
package presets
