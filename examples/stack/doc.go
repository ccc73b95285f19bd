// Package stack tests stagebar against a real OpenTelemetry Collector and a real
// Jaeger, which the modules beside it pin. Building them takes minutes, so the
// test needs a tag:
//
//	go test -tags stack -timeout 40m ./examples/stack
package stack
