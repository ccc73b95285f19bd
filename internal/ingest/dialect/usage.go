package dialect

import "github.com/stagebar/stagebar/internal/model/maybe"

// usage is a call's token counts, as its producer gives them.
type usage struct {
	input, output, total          maybe.Int
	cached, cacheWrite, reasoning maybe.Int
}

func (sp *spellings) usage(s *source) usage {
	return usage{
		input: s.count(sp.input...), output: s.count(sp.output...), total: s.count(sp.total...),
		cached: s.count(sp.cached...), cacheWrite: s.count(sp.cacheWrite...), reasoning: s.count(sp.reasoning...),
	}
}

// or fills in the counts that u lacks.
func (u usage) or(other usage) usage {
	return usage{
		input: u.input.Or(other.input), output: u.output.Or(other.output), total: u.total.Or(other.total),
		cached: u.cached.Or(other.cached), cacheWrite: u.cacheWrite.Or(other.cacheWrite),
		reasoning: u.reasoning.Or(other.reasoning),
	}
}

// fill gives the record an input that includes the cache, and an output that
// includes the reasoning. The conventions ask for that, but many producers copy
// the server's counts, and Anthropic's, Bedrock's and Gemini's keep them apart.
// That shows where a part is larger than its whole, or the total has room for it.
func (u usage) fill(r *record) {
	cache := u.cached.Plus(u.cacheWrite)
	spare := u.total.N() - u.input.N() - u.output.N()
	bothApart := spare == cache.N()+u.reasoning.N()
	if u.input.Known() && (cache.N() > u.input.N() || spare == cache.N() || bothApart) {
		u.input = u.input.Plus(cache)
	}
	if u.output.Known() && (u.reasoning.N() > u.output.N() || spare == u.reasoning.N() || bothApart) {
		u.output = u.output.Plus(u.reasoning)
	}
	r.InputTokens, r.OutputTokens = u.input, u.output
	r.CachedTokens, r.CacheWriteTokens, r.ReasoningTokens = u.cached, u.cacheWrite, u.reasoning
}
