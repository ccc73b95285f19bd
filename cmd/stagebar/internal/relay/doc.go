// Package relay sends OTLP that is already encoded to a collector: a recorded
// run, or what a child process emits. The SDK's exporters take only their own
// process's data.
//
// Requests in protobuf go in. What comes out is how many spans arrived, and the
// collector's reason for those that did not. Retries follow OTLP's rules.
package relay
