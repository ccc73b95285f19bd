// Package stack tests stagebar against a real OpenTelemetry Collector and a real
// Jaeger, which the modules beside it pin, and the Prometheus that is on the path.
// Building them takes minutes, so the tests need a tag:
//
//	go test -tags stack -timeout 40m ./examples/stack
package stack
