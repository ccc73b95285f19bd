package modelapi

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
		reason, bit := choice.Get("finish_reason"), uint64(1)<<(choice.Get("index").Uint()%64)
		if reason.Str == "error" {
			r.fail(choice.Get("error"))
		}
		if r.finish(reason); reason.Str != "" {
			r.finished |= bit
		}
		r.begun |= bit
		r.facts.Finished = r.finished == r.begun
		return true
	})
	// [DONE] should follow, though some imitations just end the body.
	r.facts.Trailing = r.facts.Streamed && r.facts.Finished
	if usage := event.Get("usage"); usage.IsObject() {
		r.facts.Usage = openAIUsage(usage)
	}
}

// openAIUsage reads the names of both chat and Responses, in one pass.
func openAIUsage(usage gjson.Result) (u Usage) {
	var total maybe.Int
	usage.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens", "input_tokens":
			u.Input = larger(u.Input, number(value))
		case "completion_tokens", "output_tokens":
			u.Output = larger(u.Output, number(value))
		case "total_tokens":
			total = number(value)
		case "prompt_cache_hit_tokens":
			u.CacheRead = u.CacheRead.Or(number(value))
		case "prompt_tokens_details", "input_tokens_details":
			u.CacheRead, u.CacheWrite = count(value, "cached_tokens").Or(u.CacheRead), count(value, "cache_write_tokens")
		case "completion_tokens_details", "output_tokens_details":
			u.Reasoning = count(value, "reasoning_tokens")
		}
		return true
	})
	// Some imitations leave reasoning out of the output, but not out of the total.
	if rest := total.N() - u.Input.N(); u.Input.Known() && u.Output.Known() && rest > u.Output.N() {
		u.Output = maybe.Of(rest)
	}
	return u
}

// larger settles a gateway that gives both names, one of them as 0.
func larger(a, b maybe.Int) maybe.Int {
	if a.N() > b.N() {
		return a
	}
	return b.Or(a)
}
