// Package outline lists what happened in a turn, as the rows of its timeline. An analysed run goes in. Out
// come its calls, with each process under its call and each sub-agent as a group, the approvals, hooks and
// gaps between them, and how long each held the turn up.
package outline
