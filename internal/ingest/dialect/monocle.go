package dialect

import (
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// monocleUsage reads the token counts, which Monocle puts on an event.
func monocleUsage(s *source, r *record) {
	for _, event := range s.otlp.Events().All() {
		count := func(name string) maybe.Int {
			if value, ok := event.Attributes().Get(name); ok {
				return scaled(value, 1)
			}
			return maybe.Int{}
		}
		u := reported{total: count("total_tokens"), Usage: work.Usage{
			InputTokens:      count("prompt_tokens"),
			OutputTokens:     count("completion_tokens"),
			ReasoningTokens:  count("reasoning_tokens"),
			CachedTokens:     count("cache_read_input_tokens"),
			CacheWriteTokens: count("cache_creation_input_tokens"),
		}}
		if u != (reported{}) {
			r.Usage = u.whole()
		}
	}
}
