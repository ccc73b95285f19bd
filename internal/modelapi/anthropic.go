package modelapi

import (
	"github.com/tidwall/gjson"
)

// knowsAnthropic knows Anthropic's Messages API.
func knowsAnthropic(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "message_start", "content_block_start", "content_block_delta":
		return true
	case "message":
		return event.Get("usage.input_tokens").Exists()
	}
	return false
}

func readAnthropic(r *Reader, event gjson.Result) {
	switch event.Get("type").Str {
	case "message":
		event.Get("content").ForEach(func(_, block gjson.Result) bool {
			r.answer(block.Get("text"))
			return r.Text != nil
		})
		r.noteModel(event, "model")
		r.finish(event.Get("stop_reason"))
		anthropicUsage(r, event.Get("usage"))
	case "message_start":
		r.noteModel(event, "message.model")
		anthropicUsage(r, event.Get("message.usage"))
	case "content_block_start", "content_block_delta":
		if r.wantsOutput() {
			r.answer(event.Get("content_block.text"))
			r.answer(event.Get("delta.text"))
			r.output(gjson.GetMany(event.Raw,
				"content_block.name", "content_block.thinking", "delta.thinking", "delta.partial_json")...)
		}
	case "message_delta":
		r.facts.Finish = identifier(event.Get("delta.stop_reason").Str)
		anthropicUsage(r, event.Get("usage"))
	case "message_stop":
		r.facts.Finished = true
	}
}

// anthropicUsage overwrites field by field: the counts are cumulative, and an
// event may give only some of them.
func anthropicUsage(r *Reader, usage gjson.Result) {
	u := &r.facts.Usage
	r.uncached = count(usage, "input_tokens").Or(r.uncached)
	u.Output = count(usage, "output_tokens").Or(u.Output)
	u.CacheRead = count(usage, "cache_read_input_tokens").Or(u.CacheRead)
	u.CacheWrite = count(usage, "cache_creation_input_tokens").Or(u.CacheWrite)
	if r.uncached.Known() {
		u.Input = r.uncached.Plus(u.CacheRead).Plus(u.CacheWrite)
	}
}
