package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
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
	read func(text string) reported
}

func packs(name attribute.Key, read func(string) reported) packing {
	return packing{string(name), reads(name), read}
}

func packedUsage(s *source) (u reported) {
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
	var u reported
	for _, p := range packings {
		if value, ok := attrs.Get(p.name); ok {
			u = u.or(p.read(value.AsString()))
		}
	}
	if u == (reported{}) {
		return
	}
	put := func(name attribute.Key, n int64) {
		if _, isSet := attrs.Get(string(name)); !isSet {
			attrs.PutInt(string(name), n)
		}
	}
	for figure, value := range new(u.Usage).Each {
		put(figure.Attribute, value)
	}
	if u.total.Known() {
		put(totalTokensKey, u.total.N())
	}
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

func genkitUsage(reply string) reported {
	counts := gjson.Get(reply, "usage").Raw
	return reported{total: countAt(counts, "totalTokens"), Usage: work.Usage{
		InputTokens: countAt(counts, "inputTokens"), CachedTokens: countAt(counts, "cachedContentTokens"),
		OutputTokens: countAt(counts, "outputTokens"), ReasoningTokens: countAt(counts, "thoughtsTokens"),
	}}
}

// langfuseUsage reads Langfuse's own flat form, in which no token is in two
// counts, and OpenAI's form, in which the details are parts of the counts.
func langfuseUsage(counts string) reported {
	u := work.Usage{
		InputTokens:      countAt(counts, "input", "input_tokens", "prompt_tokens"),
		OutputTokens:     countAt(counts, "output", "output_tokens", "completion_tokens"),
		CachedTokens:     countAt(counts, "input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
		CacheWriteTokens: countAt(counts, "input_cache_creation", "input_cache_write_tokens", "cache_creation_input_tokens"),
		ReasoningTokens:  countAt(counts, "output_reasoning_tokens", "output_reasoning"),
	}
	total := countAt(counts, "total", "total_tokens")
	if !total.Known() {
		u.InputTokens = u.InputTokens.Plus(u.CachedTokens).Plus(u.CacheWriteTokens)
		u.OutputTokens = u.OutputTokens.Plus(u.ReasoningTokens)
	}
	return reported{total: total, Usage: u.Or(work.Usage{
		CachedTokens: countAt(counts, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
		ReasoningTokens: countAt(counts,
			"completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
	})}
}

// langSmithUsage reads a dictionary as Python prints it: {'cache_read': 900}.
func langSmithUsage(details string) reported {
	details = strings.ReplaceAll(details, "'", `"`)
	return reported{Usage: work.Usage{
		CachedTokens: countAt(details, "cache_read"), CacheWriteTokens: countAt(details, "cache_creation"),
		ReasoningTokens: countAt(details, "reasoning"),
	}}
}
