package dialect

import (
	"cmp"
	"strings"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

var (
	genOperation     = reads(semconv.GenAIOperationNameKey)
	genToolName      = reads(semconv.GenAIToolNameKey)
	genAgentName     = reads(semconv.GenAIAgentNameKey)
	genRequestModel  = reads(semconv.GenAIRequestModelKey)
	genResponseModel = reads(semconv.GenAIResponseModelKey)
	genStream        = reads(semconv.GenAIRequestStreamKey)
	genInput         = reads(semconv.GenAIUsageInputTokensKey)
	genOutput        = reads(semconv.GenAIUsageOutputTokensKey)
	genCacheRead     = reads(semconv.GenAIUsageCacheReadInputTokensKey)
	genCacheCreation = reads(semconv.GenAIUsageCacheCreationInputTokensKey)
	genCacheWrite    = reads("gen_ai.usage.cache_write.input_tokens")
	genPrompt        = reads("gen_ai.usage.prompt_tokens")
	genCompletion    = reads("gen_ai.usage.completion_tokens")
	genFirstChunk    = reads(semconv.GenAIResponseTimeToFirstChunkKey)
	genClientChunk   = reads("gen_ai.client.operation.time_to_first_chunk")
)

// genAI reads the GenAI semantic conventions, and their older form that has no
// operation name.
func genAI(s *source, r *record) bool {
	switch s.text(genOperation) {
	case "chat", "generate_content", "text_completion", "embeddings":
		genAIModel(s, r)
	case names.SpanTool:
		r.tool(cmp.Or(s.text(genToolName), callName(s.name)), toolsOf(s))
	case "":
		switch {
		case s.has(genToolName):
			r.tool(s.text(genToolName), nil)
		case s.has(genRequestModel) && !s.has(genAgentName):
			genAIModel(s, r)
		default:
			return false
		}
	}
	return true
}

// genAIModel reads a model call's conventional attributes, which most dialects share.
func genAIModel(s *source, r *record) {
	r.model()
	r.Model = s.text(genRequestModel, genResponseModel)
	r.InputTokens, r.OutputTokens = s.count(genInput, genPrompt), s.count(genOutput, genCompletion)
	// By the conventions the input includes the cache. One that is smaller cannot.
	cached := s.count(genCacheRead).Plus(s.count(genCacheCreation, genCacheWrite))
	if r.InputTokens.Known() && cached.N() > r.InputTokens.N() {
		r.InputTokens = r.InputTokens.Plus(cached)
	}
	if strings.Contains(strings.ToLower(s.text(genOperation, llmRequestType, inferenceKind, aiOperation)), "embed") {
		r.Flags |= span.Embeds
	}
	r.Phases[names.FirstToken] = s.seconds(genFirstChunk, genClientChunk)
	if s.has(genStream) || r.Phases[names.FirstToken].Known() {
		r.streamed(s.isTrue(genStream) || !s.has(genStream))
	}
}
