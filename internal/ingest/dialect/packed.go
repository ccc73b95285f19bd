package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// packings are the attributes whose text is JSON with token counts in it.
var packings = []packing{
	packs("genkit:output", genkitUsage),
	packs("langfuse.observation.usage_details", langfuseUsage),
	packs("gen_ai.usage.input_token_details", langSmithUsage),
	packs("gen_ai.usage.output_token_details", langSmithUsage),
}

type packing struct {
	name string
	key  key
	read func(text string) usage
}

func packs(name attribute.Key, read func(string) usage) packing {
	return packing{string(name), reads(name), read}
}

func packedUsage(s *source) (u usage) {
	for _, p := range packings {
		if s.has(p.key) {
			u = u.or(p.read(s.text(p.key)))
		}
	}
	return u
}

// UnpackUsage copies token counts out of JSON text, into the conventional
// attributes. It comes before cleaning, which removes such text: Genkit's counts
// are inside the reply itself.
func UnpackUsage(traces ptrace.Traces) {
	for span := range Spans(traces) {
		unpack(span.Attributes())
	}
}

func unpack(attrs pcommon.Map) {
	var u usage
	for _, p := range packings {
		if value, ok := attrs.Get(p.name); ok {
			u = u.or(p.read(value.AsString()))
		}
	}
	put := func(name attribute.Key, n maybe.Int) {
		if !n.Known() {
			return
		}
		if _, isSet := attrs.Get(string(name)); !isSet {
			attrs.PutInt(string(name), n.N())
		}
	}
	put(semconv.GenAIUsageInputTokensKey, u.input)
	put(semconv.GenAIUsageOutputTokensKey, u.output)
	put(totalTokensKey, u.total)
	put(semconv.GenAIUsageCacheReadInputTokensKey, u.cached)
	put(semconv.GenAIUsageCacheCreationInputTokensKey, u.cacheWrite)
	put(semconv.GenAIUsageReasoningOutputTokensKey, u.reasoning)
}

// countAt returns the first of the paths in a JSON object that holds a count.
func countAt(object string, paths ...string) maybe.Int {
	for _, path := range paths {
		n := gjson.Get(object, path)
		if n.Type == gjson.Number && n.Num < maxNumber {
			return maybe.Of(n.Int())
		}
	}
	return maybe.Int{}
}

func genkitUsage(reply string) usage {
	counts := gjson.Get(reply, "usage").Raw
	return usage{
		input: countAt(counts, "inputTokens"), output: countAt(counts, "outputTokens"), total: countAt(counts, "totalTokens"),
		cached: countAt(counts, "cachedContentTokens"), reasoning: countAt(counts, "thoughtsTokens"),
	}
}

// langfuseUsage reads Langfuse's own flat form, in which no token is in two
// counts, and OpenAI's form, in which the details are parts of the counts.
func langfuseUsage(counts string) usage {
	u := usage{
		input:      countAt(counts, "input", "input_tokens", "prompt_tokens"),
		output:     countAt(counts, "output", "output_tokens", "completion_tokens"),
		total:      countAt(counts, "total", "total_tokens"),
		cached:     countAt(counts, "input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
		cacheWrite: countAt(counts, "input_cache_creation", "cache_creation_input_tokens"),
		reasoning:  countAt(counts, "output_reasoning_tokens", "output_reasoning"),
	}
	if !u.total.Known() {
		u.input, u.output = u.input.Plus(u.cached).Plus(u.cacheWrite), u.output.Plus(u.reasoning)
	}
	return u.or(usage{
		cached:    countAt(counts, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
		reasoning: countAt(counts, "completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
	})
}

// langSmithUsage reads a dictionary as Python prints it: {'cache_read': 900}.
func langSmithUsage(details string) usage {
	details = strings.ReplaceAll(details, "'", `"`)
	return usage{
		cached: countAt(details, "cache_read"), cacheWrite: countAt(details, "cache_creation"),
		reasoning: countAt(details, "reasoning"),
	}
}
