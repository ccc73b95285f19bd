// Package testkit is what the tests share: checks, an agent with a run folder,
// and a real OTLP receiver.
package testkit
