package dialect

import "github.com/stagebar/stagebar/internal/model/maybe"

// monocleUsage reads the token counts, which Monocle puts on an event.
func monocleUsage(s *source, r *record) {
	for _, event := range s.otlp.Events().All() {
		count := func(name string) maybe.Int {
			if value, ok := event.Attributes().Get(name); ok {
				return scaled(value, 1)
			}
			return maybe.Int{}
		}
		u := usage{
			input: count("prompt_tokens"), output: count("completion_tokens"), total: count("total_tokens"),
			cached: count("cache_read_input_tokens"), cacheWrite: count("cache_creation_input_tokens"),
			reasoning: count("reasoning_tokens"),
		}
		if u != (usage{}) {
			u.fill(r)
		}
	}
}
