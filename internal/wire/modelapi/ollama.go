package modelapi

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/work"
)

// Ollama is Ollama's own chat, generate and embed APIs.
const Ollama API = "ollama"

var ollama = provider{
	api: Ollama, maker: "ollama",
	routes: []route{
		{suffix: "/api/chat", operation: opChat},
		{suffix: "/api/generate", operation: opComplete},
		{suffix: "/api/embed", operation: opEmbeddings},
		{suffix: "/api/embeddings", operation: opEmbeddings},
	},
	request: chatRequest,
	knows:   knowsOllama, reply: ollamaReply,
	skim: skimmer{output: keys("done"), notable: keys("done", "name", "error")},
}

func knowsOllama(event gjson.Result) bool {
	return event.Get("model").Exists() && (event.Get("done").IsBool() || event.Get("prompt_eval_count").Exists())
}

func ollamaReply(r *Reader, event gjson.Result) {
	r.noteModel(event, "model")
	more := event.Get("done").Type == gjson.False
	r.facts.Streamed = r.facts.Streamed || more
	if r.wantsOutput() {
		r.answer(event.Get("message.content"))
		r.answer(event.Get("response"))
		r.output(event.Get("message.thinking"), event.Get("thinking"))
	}
	for _, call := range event.Get("message.tool_calls").Array() {
		r.ask(call.Get("id").Str, call.Get("function.name").Str)
	}
	if more {
		return
	}
	r.facts.Finished = true
	r.finish(event.Get("done_reason"))
	r.facts.Usage = work.Usage{
		InputTokens:  count(event, "prompt_eval_count"), // with the cached ones
		CachedTokens: count(event, "prompt_eval_cached_count"), OutputTokens: count(event, "eval_count"),
	}
	r.facts.ServerTime = duration(event.Get("total_duration"), time.Nanosecond)
}
