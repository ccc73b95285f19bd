// Package otelpack times the local stages of a coding agent as spans.
//
// [Start] times the agent's own code as a stage. [Walk], [Pack] and [Apply] are
// ready stages that find files, write them into a prompt and apply a model's
// patch. They work as well without a provider.
//
// No file name, file content or error text reaches a span. [WithFileList] and
// [Span.AddFiles] put file names in the local run alone. The package needs only
// the OpenTelemetry API.
package otelpack
