// Package relay sends OTLP that is already encoded to a collector: a recorded
// run, or what a child process emits. The SDK's exporters take only their own
// process's data.
package relay
