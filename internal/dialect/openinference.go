package dialect

import (
	"cmp"
	"strings"
)

var (
	inferenceKind       = reads("openinference.span.kind")
	inferenceModel      = reads("llm.model_name")
	inferenceEmbedder   = reads("embedding.model_name")
	inferencePrompt     = reads("llm.token_count.prompt")
	inferenceCompletion = reads("llm.token_count.completion")
	inferenceTool       = reads("tool.name")
)

// openInference reads Arize's conventions.
func openInference(s *source, r *record) bool {
	switch strings.ToUpper(s.text(inferenceKind)) {
	case "LLM", "EMBEDDING":
		genAIModel(s, r)
		r.Model = cmp.Or(s.text(inferenceModel, inferenceEmbedder), r.Model)
		r.InputTokens = s.count(inferencePrompt).Or(r.InputTokens)
		r.OutputTokens = s.count(inferenceCompletion).Or(r.OutputTokens)
	case "TOOL":
		r.tool(s.text(inferenceTool, genToolName), nil)
	case "":
		return false
	}
	return true
}
