package names

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/model/work"
)

// The names of calls that are no model calls, though they go to a model's server.
// Their spans are called "wire NAME", and their kind is HTTPCall.
const (
	// CallHandshake opens a WebSocket. If it fails it has an error.type like any
	// call, but a 426, which asks for plain HTTP, is no failure.
	CallHandshake = "WebSocket handshake"
	// CallPrewarm is a request on a socket that generates nothing.
	CallPrewarm = "prewarm"
)

// UsageUnaskedKey marks a model call whose tokens are unknown because its request did not ask for them.
const UsageUnaskedKey = attribute.Key("stagebar.wire.usage_unasked")

// The library's metrics, beside those that the conventions' Go package names.
const (
	MetricFirstToken = "stagebar.call.time_to_first_token"
	MetricQueue      = "stagebar.call.queue.duration"

	MetricToolDuration     = "gen_ai.execute_tool.duration"
	MetricCacheReadTokens  = "gen_ai.client.inference.usage.cache_read.input_tokens"
	MetricCacheWriteTokens = "gen_ai.client.inference.usage.cache_write.input_tokens"
	MetricReasoningTokens  = "gen_ai.client.inference.usage.reasoning.output_tokens"
)

var phaseKeys = func() (keys [work.CallPhases]attribute.Key) {
	for p := range work.CallPhases {
		keys[p] = attribute.Key("stagebar." + p.Row() + "_ms")
	}
	return keys
}()

// PhaseKey returns the attribute that holds the length of a call's phase, in milliseconds.
func PhaseKey(p work.Phase) attribute.Key { return phaseKeys[p] }
