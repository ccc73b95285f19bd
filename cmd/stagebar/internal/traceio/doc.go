// Package traceio reads whatever a command is given: run folders, trace files in
// the common formats, a live Jaeger, and bare CSV files. The content tells the
// format, and every trace format becomes OTLP before anything else looks at it.
package traceio
