package dialect

var (
	traceloopKind   = reads("traceloop.span.kind")
	traceloopEntity = reads("traceloop.entity.name")
	llmRequestType  = reads("llm.request.type")
	llmIsStreaming  = reads("llm.is_streaming")
)

// openLLMetry reads the versions that have no GenAI operation name.
func openLLMetry(s *source, r *record) bool {
	switch {
	case s.has(genOperation):
		return false
	case s.text(traceloopKind) == "tool":
		r.tool(s.text(genToolName, traceloopEntity), nil)
	case s.has(llmRequestType):
		genAIModel(s, r)
		if s.has(llmIsStreaming) {
			r.streamed(s.isTrue(llmIsStreaming))
		}
	default:
		return s.has(traceloopKind) // a workflow, task or agent
	}
	return true
}
