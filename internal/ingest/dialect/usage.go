package dialect

import (
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// reported is a call's usage as its producer gives it. The input may leave out the cache, and
// the output the reasoning, which the total can show.
type reported struct {
	work.Usage
	total maybe.Int
}

// figureKeys has the attribute of each of [work.Figures].
var figureKeys = func() (keys []key) {
	for _, f := range work.Figures {
		keys = append(keys, reads(f.Attribute))
	}
	return keys
}()

// conventionalUsage reads each figure from its own attribute, or else from an older or a made-up one.
func conventionalUsage(s *source) reported {
	u := &s.usage
	for i, f := range work.Figures {
		*f.In(u) = s.count(figureKeys[i])
	}
	return reported{Usage: *u}.or(conventional.usage(s))
}

func (sp *spellings) usage(s *source) reported {
	return reported{total: s.count(sp.total...), Usage: work.Usage{
		InputTokens: s.count(sp.input...), CachedTokens: s.count(sp.cached...), CacheWriteTokens: s.count(sp.cacheWrite...),
		OutputTokens: s.count(sp.output...), ReasoningTokens: s.count(sp.reasoning...),
	}}
}

// or fills in the counts that u lacks.
func (u reported) or(other reported) reported {
	return reported{u.Or(other.Usage), u.total.Or(other.total)}
}

// whole returns an input that includes the cache, and an output that includes the
// reasoning. The conventions ask for that, but many producers copy the server's counts,
// and Anthropic's, Bedrock's and Gemini's keep them apart. That shows where a part is
// larger than its whole, or the total has room for it.
func (u reported) whole() work.Usage {
	cache, reasoning := u.CachedTokens.Plus(u.CacheWriteTokens), u.ReasoningTokens
	spare := u.total.N() - u.InputTokens.N() - u.OutputTokens.N()
	bothApart := spare == cache.N()+reasoning.N()
	if u.InputTokens.Known() && (cache.N() > u.InputTokens.N() || spare == cache.N() || bothApart) {
		u.InputTokens = u.InputTokens.Plus(cache)
	}
	if u.OutputTokens.Known() && (reasoning.N() > u.OutputTokens.N() || spare == reasoning.N() || bothApart) {
		u.OutputTokens = u.OutputTokens.Plus(reasoning)
	}
	return u.Usage
}
