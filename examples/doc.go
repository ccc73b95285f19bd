// Package examples holds programs to read and to run with "go run":
//
//   - serial: a loop whose tools run one after another.
//   - overlap: the same loop with its tools together.
//   - existing: an agent that had OpenTelemetry before.
//
// The folders sdks, node and stack try stagebar with the official Go SDKs, with
// Node agents, and with a real Collector and Jaeger.
package examples
