// Package redact decides what of one text may be recorded: of a name, of a URL's path,
// or of a setting. It links no OTLP code, so the transport can use it too.
//
// A name or a path keeps only what has the shape of something that a programmer wrote:
// identifiers and a few plain words. Every function gives the same text again for its
// own result, so a saved run reads back unchanged.
package redact

// Mark stands for what was taken out, as in OpenTelemetry's conventions for URLs.
const Mark = "REDACTED"
