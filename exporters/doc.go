// Package exporters records an agent's spans in a local run folder, as CSV files
// and an ASCII report, and can forward them to an OTLP collector.
//
// An agent that has OpenTelemetry already registers the result of [New] as a
// span processor. One without it calls [Setup].
//
// The agent never waits for the disk or the collector, and a collector that is
// down costs the local run nothing. Failures go to the OpenTelemetry error
// handler as they happen, and are returned by Shutdown.
package exporters
