package dialect

import (
	"cmp"
	"strings"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// vocabulary is a producer that says in one attribute what each span stands for.
type vocabulary struct {
	kind  key
	roles map[string]role // by the attribute's value, in lower case
	// others is the role for any other value. With unknownRole, the span is left
	// to the dialects that follow.
	others role
	names  spellings
	flags  span.Flags // for each of its spans
	// more reads what is not in an attribute of a call, if anything is.
	more func(*source, *record)
}

var vocabularies = []vocabulary{
	{ // OpenInference
		kind:   reads("openinference.span.kind"),
		roles:  map[string]role{"llm": modelRole, "embedding": embeddingRole, "tool": toolRole, "agent": agentRole},
		others: noCallRole,
		names: spellings{
			toolName:     readsAny("tool.name"),
			model:        readsAny("llm.model_name", "embedding.model_name"),
			input:        readsAny("llm.token_count.prompt"),
			output:       readsAny("llm.token_count.completion"),
			total:        readsAny("llm.token_count.total"),
			cached:       readsAny("llm.token_count.prompt_details.cache_read"),
			cacheWrite:   readsAny("llm.token_count.prompt_details.cache_write"),
			reasoning:    readsAny("llm.token_count.completion_details.reasoning"),
			finishReason: readsAny("llm.finish_reason"),
		},
	},
	{ // LangSmith, whose operation is "chat" for a template and "embeddings" for a retriever
		kind:   reads("langsmith.span.kind"),
		roles:  map[string]role{"llm": modelRole, "embedding": embeddingRole, "tool": toolRole},
		others: noCallRole,
		names:  spellings{streamed: readsAny("langsmith.request.streaming")},
	},
	{ // Langfuse
		kind: reads("langfuse.observation.type"),
		roles: map[string]role{
			"generation": modelRole, "embedding": embeddingRole, "tool": toolRole, "agent": agentRole, "chain": noCallRole,
		},
		names: spellings{model: readsAny("langfuse.observation.model.name")},
		more:  langfuse,
	},
	{ // Genkit
		kind:   reads("genkit:metadata:subtype"),
		roles:  map[string]role{"model": modelRole, "embedder": embeddingRole, "tool": toolRole, "tool.v2": toolRole},
		others: noCallRole,
		names:  spellings{toolName: readsAny("genkit:name"), model: readsAny("genkit:name")},
	},
	{ // Eino, which repeats a reply's usage on the nodes that pass it on
		kind:   reads("runinfo.component"),
		roles:  map[string]role{"chatmodel": modelRole, "embedding": embeddingRole, "tool": toolRole},
		others: noCallRole,
		names:  spellings{toolName: readsAny("runinfo.name")},
	},
	{ // Eino's other exporters, which give the component only as the span's kind
		kind: reads("gen_ai.span.kind"),
		roles: map[string]role{
			"chatmodel": modelRole, "agenticmodel": modelRole, "llm": modelRole, "embedding": embeddingRole, "tool": toolRole,
			"agent": agentRole, "toolsnode": noCallRole, "chattemplate": noCallRole, "graph": noCallRole, "chain": noCallRole,
			"lambda": noCallRole,
		},
		names: spellings{toolName: readsAny("gen_ai.tool.name", "runinfo.name")},
	},
	{ // Spring AI, whose model calls follow the conventions
		kind:  reads("spring.ai.kind"),
		roles: map[string]role{"tool_call": toolRole, "chat_client": agentRole, "advisor": noCallRole},
		names: spellings{toolName: readsAny("spring.ai.tool.definition.name")},
		flags: span.MayAddUp,
	},
	{ // OpenLLMetry, likewise
		kind:  reads("traceloop.span.kind"),
		roles: map[string]role{"tool": toolRole, "workflow": noCallRole, "agent": agentRole},
		names: spellings{toolName: readsAny("gen_ai.tool.name", "traceloop.entity.name")},
	},
	{ // Monocle
		kind: reads("span.type"),
		roles: map[string]role{
			"inference": modelRole, "inference.framework": modelRole, "inference.modelapi": modelRole,
			"embedding": embeddingRole, "embedding.modelapi": embeddingRole,
			"agentic.tool.invocation": toolRole, "agentic.mcp.invocation": toolRole, "agentic.invocation": agentRole,
		},
		names: spellings{toolName: readsAny("entity.1.name"), model: readsAny("entity.2.name")},
		more:  monocleUsage,
	},
}

// byVocabulary reads the producers that are only names.
func byVocabulary(s *source, r *record) bool {
	for i := range vocabularies {
		v := &vocabularies[i]
		kind := s.text(v.kind)
		if kind == "" {
			continue
		}
		role := cmp.Or(v.roles[strings.ToLower(kind)], v.others)
		role.read(s, r, &v.names)
		r.Flags |= v.flags
		if v.more != nil && r.Kind != work.NoCall {
			v.more(s, r)
		}
		if role != unknownRole {
			return true
		}
	}
	return false
}
