package reply

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/maybe"
)

// knowsChat knows OpenAI's chat completions and their many imitations.
func knowsChat(event gjson.Result) bool {
	choices := event.Get("choices")
	return choices.Get("0.delta").IsObject() || choices.Get("0.message").IsObject() ||
		choices.IsArray() && strings.Contains(event.Get("object").Str, "completion") ||
		event.Get("usage.prompt_tokens").Exists()
}

func readChat(r *Reader, event gjson.Result) {
	r.noteModel(event, "model")
	event.Get("choices").ForEach(func(_, choice gjson.Result) bool {
		if r.wantsOutput() {
			message := choice.Get("delta")
			if !message.Exists() {
				message = choice.Get("message")
			}
			r.answer(message.Get("content"))
			r.answer(choice.Get("text"))
			r.output(gjson.GetMany(message.Raw, "reasoning_content", "reasoning", "refusal",
				"tool_calls.0.function.name", "tool_calls.0.function.arguments",
				"function_call.name", "function_call.arguments",
				"content.0.text", "content.0.thinking.0.text")...)
		}
		r.finish(choice.Get("finish_reason"))
		return true
	})
	// [DONE] should follow, though some imitations just end the body.
	r.facts.Trailing = r.facts.Streamed && r.facts.Finished
	if usage := event.Get("usage"); usage.IsObject() {
		r.facts.Usage = openAIUsage(usage, "prompt_tokens", "completion_tokens")
	}
}

func openAIUsage(usage gjson.Result, input, output string) Usage {
	u := Usage{
		Input:      count(usage, input),
		Output:     count(usage, output),
		CacheRead:  count(usage, input+"_details.cached_tokens").Or(count(usage, "prompt_cache_hit_tokens")),
		CacheWrite: count(usage, input+"_details.cache_write_tokens"),
		Reasoning:  count(usage, output+"_details.reasoning_tokens"),
	}
	// Some imitations leave reasoning out of the output, but not out of the total.
	if rest := count(usage, "total_tokens").N() - u.Input.N(); u.Input.Known() && u.Output.Known() && rest > u.Output.N() {
		u.Output = maybe.Of(rest)
	}
	return u
}
