package work

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// Usage is what a model call used, or what several used together. The input includes the
// cache's tokens, and the output the reasoning.
type Usage struct {
	InputTokens, CachedTokens, CacheWriteTokens maybe.Int
	OutputTokens, ReasoningTokens               maybe.Int
	// CacheWriteHourTokens are those of CacheWriteTokens that are kept for an hour, which costs more.
	CacheWriteHourTokens maybe.Int
}

// Figure describes one field of [Usage] to all that carry it.
type Figure struct {
	// Key is its column in calls.csv and turns.csv, and its key in JSON.
	Key string
	// Attribute holds it on a span.
	Attribute attribute.Key
	// Title names it in diff's table, and Label among the details of a call on the page.
	Title, Label string
	// In finds it.
	In func(*Usage) *maybe.Int
}

// Figures has a row for each field of [Usage], in the order in which people read them. With
// a row here, a figure is put on spans and read from them, merged, summed, and shown in the
// run folder, on the page and in diff. All that is left to write is where it comes from.
var Figures = []Figure{
	{
		Key: "input_tokens", Attribute: semconv.GenAIUsageInputTokensKey,
		Title: "input tokens", Label: "input tokens",
		In: func(u *Usage) *maybe.Int { return &u.InputTokens },
	},
	{
		Key: "cached_tokens", Attribute: semconv.GenAIUsageCacheReadInputTokensKey,
		Title: "cached tokens", Label: "from the cache",
		In: func(u *Usage) *maybe.Int { return &u.CachedTokens },
	},
	{
		Key: "cache_write_tokens", Attribute: semconv.GenAIUsageCacheCreationInputTokensKey,
		Title: "cache-write tokens", Label: "written to the cache",
		In: func(u *Usage) *maybe.Int { return &u.CacheWriteTokens },
	},
	{
		Key: "cache_write_1h_tokens", Attribute: "stagebar.usage.cache_write_1h_tokens",
		Title: "of those, for an hour", Label: "of those, for an hour",
		In: func(u *Usage) *maybe.Int { return &u.CacheWriteHourTokens },
	},
	{
		Key: "output_tokens", Attribute: semconv.GenAIUsageOutputTokensKey,
		Title: "output tokens", Label: "output tokens",
		In: func(u *Usage) *maybe.Int { return &u.OutputTokens },
	},
	{
		Key: "reasoning_tokens", Attribute: semconv.GenAIUsageReasoningOutputTokensKey,
		Title: "reasoning tokens", Label: "reasoning",
		In: func(u *Usage) *maybe.Int { return &u.ReasoningTokens },
	},
}

// Of returns the figure's value.
func (f Figure) Of(u Usage) maybe.Int { return *f.In(&u) }

// Combine returns each figure of u combined with that of other.
func (u Usage) Combine(other Usage, combine func(own, other maybe.Int) maybe.Int) Usage {
	return Usage{ // With no keys, so that a field cannot be forgotten.
		combine(u.InputTokens, other.InputTokens), combine(u.CachedTokens, other.CachedTokens),
		combine(u.CacheWriteTokens, other.CacheWriteTokens), combine(u.OutputTokens, other.OutputTokens),
		combine(u.ReasoningTokens, other.ReasoningTokens), combine(u.CacheWriteHourTokens, other.CacheWriteHourTokens),
	}
}

// Or fills in the figures that u lacks.
func (u Usage) Or(other Usage) Usage { return u.Combine(other, maybe.Int.Or) }

// Plus adds two usages. A figure is unknown only where both lack it.
func (u Usage) Plus(other Usage) Usage { return u.Combine(other, maybe.Int.Plus) }

// Each yields the figures that are known.
func (u *Usage) Each(yield func(Figure, int64) bool) {
	for _, f := range Figures {
		if n := *f.In(u); n.Known() && !yield(f, n.N()) {
			return
		}
	}
}
