package dialect

import (
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	aiOperation = reads("ai.operationId")
	aiToolName  = reads("ai.toolCall.name")
	aiProvider  = reads("ai.model.provider")
	aiFigures   = spellings{
		model:            readsAny("gen_ai.request.model", "ai.model.id"),
		input:            readsAny("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
		output:           readsAny("ai.usage.outputTokens", "ai.usage.completionTokens"),
		total:            readsAny("ai.usage.totalTokens"),
		cached:           readsAny("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
		cacheWrite:       readsAny("ai.usage.inputTokenDetails.cacheWriteTokens"),
		reasoning:        readsAny("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"),
		firstTokenMillis: readsAny("ai.response.msToFirstChunk"),
		finishReason:     readsAny("ai.response.finishReason"),
	}
)

// aiSDK reads Vercel's AI SDK up to version 6. Later ones follow the conventions.
func aiSDK(s *source, r *record) bool {
	operation := s.text(aiOperation)
	switch {
	case operation == "ai.toolCall":
		r.anyTool(s.text(aiToolName))
	case operation == "ai.generateText", operation == "ai.streamText":
		r.Flags |= span.Agent
	case strings.HasSuffix(operation, ".doEmbed"):
		embeddingCall(s, r, &aiFigures)
		r.streamed(false)
	case strings.HasSuffix(operation, ".doGenerate"):
		modelCall(s, r, &aiFigures)
		r.streamed(false)
	case strings.HasSuffix(operation, ".doStream"):
		modelCall(s, r, &aiFigures)
		r.streamed(true)
		// The span stays open until the tools have run. They are its siblings or
		// its children, by how the runtime passes the context on.
		r.Flags |= span.EndsWithRequest | span.HoldsTools
		// These two formats open with an event that holds no token.
		provider := s.text(aiProvider)
		if strings.Contains(provider, "anthropic") || strings.HasSuffix(provider, ".responses") {
			r.firstChunkIsNoToken()
		}
	}
	return operation != ""
}

// firstChunkIsNoToken takes what was read as the first token for the first byte.
func (r *record) firstChunkIsNoToken() {
	r.Phases[work.FirstByte] = r.Phases[work.FirstByte].Or(r.Phases[work.FirstToken])
	r.Phases[work.FirstToken] = maybe.Int{}
}
