package names

import "go.opentelemetry.io/otel/attribute"

// Module is the prefix of stagebar's instrumentation scopes.
const Module = "github.com/stagebar/stagebar"

// Span names, beside those of the stages.
const (
	SpanTool   = "execute_tool"
	SpanTokens = "count_tokens"
	SpanRun    = "run" // followed by the command's name
)

// Attributes of any staged span.
const (
	StageKey      = attribute.Key("stagebar.stage")
	BytesKey      = attribute.Key("stagebar.bytes")
	BytesReadKey  = attribute.Key("stagebar.bytes_read")
	FilesKey      = attribute.Key("stagebar.files")
	SkippedKey    = attribute.Key("stagebar.files_skipped")
	TokensKey     = attribute.Key("stagebar.tokens")
	UnfinishedKey = attribute.Key("stagebar.unfinished")
)

// Attributes of a call.
const (
	KindKey     = attribute.Key("stagebar.call.kind")
	InFlightKey = attribute.Key("stagebar.call.in_flight")
	AttemptKey  = attribute.Key("stagebar.call.attempt")
	SlotsKey    = attribute.Key("stagebar.call.slots") // the size of its limiter
	BytesOutKey = attribute.Key("stagebar.wire.bytes_out")
	BytesInKey  = attribute.Key("stagebar.wire.bytes_in")
	ReusedKey   = attribute.Key("stagebar.wire.reused")
	StreamedKey = attribute.Key("stagebar.wire.streamed")
	ProxiedKey  = attribute.Key("stagebar.wire.proxied")
)

// Attributes of a model's reply. The lengths are in milliseconds.
const (
	// LongestGapKey is the longest silence after the first token, pings aside.
	LongestGapKey = attribute.Key("stagebar.wire.longest_gap_ms")
	// ServerTimeKey is the time that the server itself reports.
	ServerTimeKey = attribute.Key("stagebar.wire.server_ms")
	// ThinkingKey is the time that a log shows the model's thinking to have taken.
	ThinkingKey = attribute.Key("stagebar.wire.thinking_ms")
	// ToolsAskedKey lists the names of the tools that the reply asked for.
	ToolsAskedKey = attribute.Key("stagebar.wire.tools_asked")
	// ResultsNotNeededKey is on a request that has tools' results. It counts the results just before
	// those, backwards, in which nothing in those tools' arguments first appeared.
	ResultsNotNeededKey = attribute.Key("stagebar.wire.results_not_needed")
)

// Attributes of a tool call that was inferred from the model calls around it.
// Those calls are given by their span ids, in hex. Where the agent timed the tools
// itself, the call that answers has AskedByKey.
const (
	InferredKey   = attribute.Key("stagebar.call.inferred")
	AskedByKey    = attribute.Key("stagebar.call.asked_by")
	AnsweredByKey = attribute.Key("stagebar.call.answered_by")
	// StartedKey lists the first model call of each sub-agent that the tool ran.
	StartedKey = attribute.Key("stagebar.call.started")
)

// Attributes that describe a run, on a span or a resource.
const (
	FormatKey     = attribute.Key("stagebar.format")
	SinceKey      = attribute.Key("stagebar.since")
	PassKey       = attribute.Key("stagebar.pass")
	SettingPrefix = "stagebar.setting."
)

// Events on a wire span.
const (
	EventConnected  = "connected"
	EventFirstByte  = "first_byte"
	EventFirstToken = "first_token"
)

// Metrics.
const (
	MetricOccupancy     = "stagebar.occupancy"
	MetricPeak          = "stagebar.occupancy.peak"
	MetricStageDuration = "stagebar.stage.duration"
)

// The settings that the report reads, and the endpoint's value for the mock.
const (
	SettingEndpoint = "endpoint"
	SettingCap      = "cap"
	SettingIgnores  = "ignores"
	SettingTree     = "tree"
	EndpointMock    = "mock"
)

// Values of error.type, beside HTTP status codes and Go type names.
const (
	ErrorCanceled    = "canceled"
	ErrorTimeout     = "timeout"
	ErrorDNS         = "dns"
	ErrorTLS         = "tls"
	ErrorRefused     = "connection_refused"
	ErrorReset       = "connection_reset"
	ErrorTruncated   = "truncated"
	ErrorClosedEarly = "closed_early"
	ErrorOther       = "_OTHER"
)
