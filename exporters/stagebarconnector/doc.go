// Package stagebarconnector is a connector for the OpenTelemetry Collector that
// turns agents' traces into metrics: which stage and which owner had the seconds,
// how long turns took, and how many calls they had in flight.
//
// It holds each trace's spans until the turn is over, and then does what
// "stagebar report" does, with the same code. So work that ran in parallel counts
// once, and the stages add up to the turn. All of a trace's spans must reach the
// same Collector, before any sampling.
package stagebarconnector
