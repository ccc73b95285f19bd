// Package otlpenv reads the OTEL_* variables that the SDK leaves to the program.
package otlpenv
