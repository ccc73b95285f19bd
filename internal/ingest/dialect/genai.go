package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/span"
)

// role is what a span stands for.
type role uint8

const (
	unknownRole role = iota
	modelRole
	embeddingRole
	toolRole
	agentRole  // the span around an agent's loop
	noCallRole // a chain or a template: it may carry a model and repeat a total
)

var (
	genOperation    = reads(semconv.GenAIOperationNameKey)
	genToolName     = reads(semconv.GenAIToolNameKey)
	genAgentName    = reads(semconv.GenAIAgentNameKey)
	genConversation = reads(semconv.GenAIConversationIDKey)
	genResponse     = readsAny(semconv.GenAIResponseModelKey, semconv.GenAIResponseIDKey)
	llmRequestType  = reads("llm.request.type") // OpenLLMetry's and LiteLLM's operation
	databaseSystem  = readsAny(semconv.DBSystemNameKey, "db.system")
)

// operations are the values of gen_ai.operation.name that tell a span's role by
// themselves, as they must for a call that failed and so has no usage.
var operations = map[string]role{
	"chat": modelRole, "generate_content": modelRole, "text_completion": modelRole,
	"embeddings":   embeddingRole,
	"execute_tool": toolRole,
	"create_agent": noCallRole, "invoke_agent": agentRole, "invoke_workflow": noCallRole, "retrieval": noCallRole,
	// LiteLLM
	"completion": modelRole, "acompletion": modelRole, "atext_completion": modelRole,
	"responses": modelRole, "aresponses": modelRole, "anthropic_messages": modelRole,
	"embedding": embeddingRole, "aembedding": embeddingRole,
	// Semantic Kernel
	"chat.completions": modelRole, "chat.streaming_completions": modelRole,
	"text.completions": modelRole, "text.streaming_completions": modelRole,
	// The AI SDK, Spring AI and Strands
	"agent_step": noCallRole, "framework": noCallRole,
	"execute_event_loop_cycle": noCallRole, "invoke_graph": noCallRole, "invoke_swarm": noCallRole,
}

// genAI reads the GenAI semantic conventions, and what is close to them.
func genAI(s *source, r *record) bool {
	role := operations[s.text(genOperation)]
	if role == unknownRole {
		role = roleByEvidence(s, r)
	}
	role.read(s, r, &conventionalOnly)
	return role != unknownRole
}

// read fills in the record of a span that has this role.
func (role role) read(s *source, r *record, own *spellings) {
	switch role {
	case modelRole:
		modelCall(s, r, own)
	case embeddingRole:
		embeddingCall(s, r, own)
	case toolRole:
		r.anyTool(cmp.Or(s.text(own.toolName...), s.text(genToolName), callName(s.name)))
	case agentRole:
		r.Flags |= span.Agent
		r.SubAgentType = s.text(genAgentName) // It is shown only if the span proves to be below a tool.
	default:
	}
}

// conventionalOnly is for a producer with no names of its own.
var conventionalOnly spellings

// roleByEvidence judges a span whose operation is missing, or not one that we know.
func roleByEvidence(s *source, r *record) role {
	if s.has(genToolName) && !s.has(genOperation) {
		return toolRole
	}
	// Before there were operations, an agent's name marked its span.
	if s.has(genAgentName) && !s.has(genOperation, llmRequestType) {
		return agentRole
	}
	if !showsModelCall(s, r) {
		return unknownRole
	}
	what := strings.ToLower(s.text(genOperation) + " " + s.text(llmRequestType) + " " + s.name)
	switch {
	case strings.Contains(what, "count") && strings.Contains(what, "token"):
		return noCallRole // It has a model and an input, but nothing is generated.
	case strings.Contains(what, "embed"):
		return embeddingRole
	}
	return modelRole
}

// showsModelCall asks for more than a model's name, which LiteLLM puts on every
// span of a request, the database's too.
func showsModelCall(s *source, r *record) bool {
	hasUsage := s.has(conventional.input...) || s.has(conventional.output...)
	switch {
	case s.has(llmRequestType, vllmFirstToken, vllmLength):
		return true
	case !s.has(conventional.model...), s.has(databaseSystem...):
		return false
	case s.has(genOperation):
		return hasUsage
	}
	// A stream need not report its usage, and a request that failed has none.
	firstWord, _, _ := strings.Cut(s.name, " ")
	hasReply := hasUsage || s.has(genResponse...) || s.has(conventional.finishReason...)
	isNamedAsCall := operations[firstWord] == modelRole
	isFailedRequest := r.Has(span.Failed) && s.otlp.Kind() == ptrace.SpanKindClient
	return hasReply || isNamedAsCall || isFailedRequest
}
