package modelapi

import "github.com/tidwall/gjson"

// knowsOllama knows Ollama's own chat, generate and embed APIs.
func knowsOllama(event gjson.Result) bool {
	return event.Get("model").Exists() && (event.Get("done").IsBool() || event.Get("prompt_eval_count").Exists())
}

func readOllama(r *Reader, event gjson.Result) {
	r.noteModel(event, "model")
	more := event.Get("done").Type == gjson.False
	if r.facts.Streamed = r.facts.Streamed || more; r.wantsOutput() {
		r.answer(event.Get("message.content"))
		r.answer(event.Get("response"))
		r.output(gjson.GetMany(event.Raw, "message.thinking", "thinking", "message.tool_calls.0.function.name")...)
	}
	if more {
		return
	}
	r.facts.Finished = true
	r.finish(event.Get("done_reason"))
	r.facts.Usage = Usage{Input: count(event, "prompt_eval_count"), Output: count(event, "eval_count")}
}
