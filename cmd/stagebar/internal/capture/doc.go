// Package capture measures a command that it does not change. A command line goes
// into a [Session], which runs it for each pass, and spans come out into a recorder:
//
//   - the command's own, from package receiver;
//   - those of its model calls, from package proxy;
//   - those of the programs that it starts, from package processes;
//   - and those in which it waits for a person, from package terminal.
//
// Package presets says how to point a known agent at the first two, and package tape records
// or replays what passes the proxy.
package capture
