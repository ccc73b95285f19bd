// Package presets knows how Claude Code, Codex, Gemini CLI and opencode are set up. A
// command line goes into [Read]. Out come the variables and flags that turn the agent's
// telemetry on for one run, and the base URLs in front of which a proxy may stand.
//
// Three rules hold for every agent. No file is written. What the user has set wins.
// And a proxy is given only the server that the agent would have used itself, since
// it passes on the agent's key: where that server is in doubt, there is no proxy.
//
// To add an agent, write a file like gemini.go, and add a row to agents.
package presets
