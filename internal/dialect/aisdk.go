package dialect

import (
	"cmp"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

var (
	aiOperation  = reads("ai.operationId")
	aiToolName   = reads("ai.toolCall.name")
	aiModel      = reads("ai.model.id")
	aiFirstChunk = reads("ai.response.msToFirstChunk")
	aiInput      = reads("ai.usage.inputTokens")
	aiOutput     = reads("ai.usage.outputTokens")
	aiPrompt     = reads("ai.usage.promptTokens")
	aiCompletion = reads("ai.usage.completionTokens")
	aiEmbedded   = reads("ai.usage.tokens")
)

// opencodeTools apply to opencode alone: in another program on the AI SDK, a
// tool called "read" may do anything.
var opencodeTools = map[string]names.Stage{
	"glob": names.Walk, "grep": names.Walk, "list": names.Walk,
	"read": names.Pack,
	"edit": names.Apply, "multiedit": names.Apply, "write": names.Apply, "patch": names.Apply, "apply_patch": names.Apply,
	"question": names.Wait,
}

// aiSDK reads Vercel's AI SDK up to version 6. Later ones follow the conventions.
func aiSDK(s *source, r *record) bool {
	operation := s.text(aiOperation)
	streams := strings.HasSuffix(operation, ".doStream")
	switch {
	case operation == "ai.toolCall":
		r.tool(s.text(aiToolName), toolsOf(s))
	case streams, strings.HasSuffix(operation, ".doGenerate"), strings.HasSuffix(operation, ".doEmbed"):
		genAIModel(s, r)
		r.Model = cmp.Or(r.Model, s.text(aiModel))
		r.InputTokens = r.InputTokens.Or(s.count(aiInput, aiPrompt, aiEmbedded))
		r.OutputTokens = r.OutputTokens.Or(s.count(aiOutput, aiCompletion))
		r.Phases[names.FirstToken] = s.millis(aiFirstChunk)
		r.streamed(streams)
		if streams {
			r.Flags |= span.EndsWithRequest
		}
	}
	return operation != ""
}

// toolsOf returns the well-known tools of a producer that only its service name tells.
func toolsOf(s *source) map[string]names.Stage {
	if s.service == "opencode" || s.scope == "opencode" {
		return opencodeTools
	}
	return nil
}
