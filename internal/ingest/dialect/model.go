package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// spellings are the attributes that hold a call's figures. Each field lists
// the most trusted first.
type spellings struct {
	model, toolName               []key
	input, output, total          []key
	cached, cacheWrite, reasoning []key
	firstTokenSeconds             []key
	firstTokenMillis              []key
	streamed                      []key
	finishReason                  []key
}

// totalTokensKey is in no version of the conventions, though many write it.
const totalTokensKey = "gen_ai.usage.total_tokens"

// conventional has the names of the GenAI conventions, then those of their
// earlier versions, and then what producers have invented beside them.
var conventional = spellings{
	model: readsAny(semconv.GenAIRequestModelKey, semconv.GenAIResponseModelKey),
	input: readsAny(semconv.GenAIUsageInputTokensKey, "gen_ai.usage.prompt_tokens",
		"gen_ai.response.prompt_tokens"), // Semantic Kernel
	output: readsAny(semconv.GenAIUsageOutputTokensKey, "gen_ai.usage.completion_tokens",
		"gen_ai.response.completion_tokens"),
	total: readsAny(totalTokensKey, "llm.usage.total_tokens"),
	cached: readsAny(semconv.GenAIUsageCacheReadInputTokensKey,
		"gen_ai.usage.cache_read_input_tokens", // Strands, OpenLLMetry
		"gen_ai.usage.cached_tokens", "gen_ai.usage.input_tokens.cached",
		"gen_ai.usage.details.cache_read_tokens", "gen_ai.usage.details.cache_read_input_tokens"), // pydantic-ai
	cacheWrite: readsAny(semconv.GenAIUsageCacheCreationInputTokensKey, "gen_ai.usage.cache_write.input_tokens",
		"gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"gen_ai.usage.details.cache_write_tokens", "gen_ai.usage.details.cache_creation_input_tokens"),
	reasoning: readsAny(semconv.GenAIUsageReasoningOutputTokensKey,
		"gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens", "gen_ai.usage.output_tokens.reasoning",
		"gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens",
		"gen_ai.usage.experimental.reasoning_tokens"), // ADK
	firstTokenSeconds: readsAny(semconv.GenAIResponseTimeToFirstChunkKey, "gen_ai.client.operation.time_to_first_chunk",
		"gen_ai.chat_completions.streaming_time_to_first_token"), // Eino
	streamed:     readsAny(semconv.GenAIRequestStreamKey, "llm.is_streaming", "gen_ai.is_streaming"),
	finishReason: readsAny(semconv.GenAIResponseFinishReasonsKey, "gen_ai.response.finish_reason"),
}

var (
	// serverFirstToken is the name of a metric, which some put on spans as well.
	serverFirstToken = reads("gen_ai.server.time_to_first_token")
	// vLLM's figures are by the server's clock, from the request's arrival.
	vllmFirstToken = reads("gen_ai.latency.time_to_first_token")
	vllmLength     = reads("gen_ai.latency.e2e")
)

// modelCall makes the span a model call. A figure is looked for under the
// producer's own names, and then under the conventional ones.
func modelCall(s *source, r *record, own *spellings) {
	r.Kind, r.Stage = work.ModelCall, work.Wire
	r.Model = cmp.Or(s.text(own.model...), s.text(conventional.model...))
	r.Usage = own.usage(s).or(conventionalUsage(s)).or(packedUsage(s)).whole()

	firstToken := own.firstToken(s).Or(conventional.firstToken(s)).Or(inEitherUnit(s, r, serverFirstToken))
	streamed := cmp.Or(s.text(own.streamed...), s.text(conventional.streamed...))
	switch {
	case streamed != "":
		r.streamed(strings.EqualFold(streamed, "true"))
	case firstToken.Known():
		r.streamed(true)
	}
	// vLLM times the first token whether or not the client gets a stream.
	r.Phases[work.FirstToken] = firstToken.Or(s.seconds(vllmFirstToken))
	r.ServerTime = s.seconds(vllmLength)

	reason := cmp.Or(s.text(own.finishReason...), s.text(conventional.finishReason...))
	r.ToolsAsked = toolsAsked(reason, r.Model)
}

// embeddingCall makes the span a model call that generates nothing.
func embeddingCall(s *source, r *record, own *spellings) {
	modelCall(s, r, own)
	r.Flags |= span.Embeds
}

func (sp *spellings) firstToken(s *source) maybe.Int {
	return s.millis(sp.firstTokenMillis...).Or(s.seconds(sp.firstTokenSeconds...))
}

// inEitherUnit reads a time within the span, which Strands gives in whole
// milliseconds and others in seconds.
func inEitherUnit(s *source, r *record, k key) maybe.Int {
	if s.has(k) && (s.values[k].Type() == pcommon.ValueTypeInt || s.seconds(k).N() > r.End-r.Start) {
		return s.millis(k)
	}
	return s.seconds(k)
}

// toolsAsked returns 0 if a finish reason shows a final answer, and 1 if it shows
// that the reply asked for at least one tool. The reason may be a list, as JSON.
func toolsAsked(reason, model string) maybe.Int {
	if reason == "" {
		return maybe.Int{}
	}
	lower := strings.ToLower(reason)
	switch {
	case strings.Contains(lower, "tool"), strings.Contains(lower, "function_call"):
		return maybe.Of(1)
	case strings.Contains(lower, "end_turn"):
		return maybe.Of(0)
	// Gemini's reason is STOP whether or not it asks for a tool.
	case strings.Contains(reason, "stop") && !strings.Contains(model, "gemini"):
		return maybe.Of(0)
	}
	return maybe.Int{}
}
