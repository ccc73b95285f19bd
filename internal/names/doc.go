// Package names holds every span, attribute, metric and file name of stagebar,
// once. Names that OpenTelemetry defines come from its semconv package.
package names
