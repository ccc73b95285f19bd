// Package capture measures a command that it does not change: it receives the
// command's OTLP, and can stand between it and its model as a proxy.
package capture
