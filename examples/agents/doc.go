// Package agents tests stagebar run on Claude Code, Codex, Gemini CLI and opencode, which
// each do one small task against a scripted model. It needs Linux, Node 20 and npm, and
// downloads about 1.3 GB, so it is behind a build tag:
//
//	go test -tags agents ./examples/agents
//	go test -tags agents -run '^$' -bench . -benchtime 10x ./examples/agents
//
// Each agent is installed in $STAGEBAR_AGENTS/NAME, unless it is there already. That
// folder is .ci/bin/agents by default. An agent runs with an empty environment, a home of
// its own and a made-up key, in a network namespace that has only loopback.
package agents
