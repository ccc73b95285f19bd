// Package names holds the names of stagebar's spans, attributes, metrics and settings, once.
// Those that OpenTelemetry defines come from its semconv package.
package names
