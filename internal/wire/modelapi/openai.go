package modelapi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// OpenAIChat is OpenAI's chat completions, and their many imitations.
const OpenAIChat API = "openai"

var chat = provider{
	api: OpenAIChat, maker: "openai",
	routes: []route{
		{suffix: "/chat/completions", operation: opChat},
		{suffix: "/v1/completions", operation: opComplete},
		{suffix: "/embeddings", operation: opEmbeddings},
	},
	request: chatRequest,
	knows:   knowsChat, reply: chatReply,
	skim: skimmer{output: keys("delta"), notable: keys("name", "finish_reason", "usage", "error")},
}

// chatRequest also reads Ollama's requests, which differ only in a few more keys.
func chatRequest(q *Request, body jsonscan.Value) {
	openAICache(q, body)
	isTrue := func(value jsonscan.Value) bool { return string(value.Raw()) == "true" }
	q.UsageUnasked = isTrue(body.Get("stream")) && !isTrue(body.Get("stream_options").Get("include_usage"))
	for tool := range body.Get("tools").Or(body.Get("functions")).Each() {
		q.define(functionIn(tool).Get("name").Or(tool.Get("type")).Text(), tool)
	}
	q.add(work.PartSystem, body.Get("system"))
	for message := range body.Get("messages").Each() {
		q.message++
		role := message.Get("role")
		if role.Is("tool") || role.Is("function") {
			q.result(message.Get("tool_call_id").Text(), message.Get("name").Or(message.Get("tool_name")).Text(), message)
			continue
		}
		for _, key := range []string{"reasoning_content", "thinking", "content", "images"} {
			q.add(partOf(role), message.Get(key))
		}
		for call := range message.Get("tool_calls").Or(message.Get("function_call")).Each() {
			q.call(call.Get("id").Text(), functionIn(call).Get("name").Text(), call)
		}
	}
	if prompt := body.Get("prompt"); prompt.IsString() {
		q.message++
		q.add(work.PartUser, prompt)
	}
}

// functionIn returns the part of a tool, or of its call, that has the name.
func functionIn(tool jsonscan.Value) jsonscan.Value {
	return tool.Get("function").Or(tool.Get("custom")).Or(tool)
}

func openAICache(q *Request, body jsonscan.Value) {
	q.setting("the effort", body.Get("reasoning").Get("effort").Or(body.Get("reasoning_effort")))
	q.setting("the cache key", body.Get("prompt_cache_key"))
	q.setting("the verbosity", body.Get("text").Get("verbosity"))
	q.Cache.Life = CacheLifeOf(q.Model)
	// Its own server always counts the cache, but some that imitate it leave a zero out.
	q.Cache.OmitsZero = true
	q.keepFor(body.Get("prompt_cache_retention"))
	q.keepFor(body.Get("prompt_cache_options").Get("ttl"))
}

func knowsChat(event gjson.Result) bool {
	choices := event.Get("choices")
	return choices.Get("0.delta").IsObject() || choices.Get("0.message").IsObject() ||
		choices.IsArray() && strings.Contains(event.Get("object").Str, "completion") ||
		event.Get("usage.prompt_tokens").Exists()
}

type chatState struct {
	begun, finished uint64  // a bit for each choice
	toolIndexes     []int64 // the index that the stream gave each of the tools
}

func chatReply(r *Reader, event gjson.Result) {
	r.noteModel(event, "model")
	var timings gjson.Result
	event.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				chatChoice(r, choice)
				return true
			})
		case "usage":
			chatUsage(r, value)
		case "x_groq":
			chatUsage(r, value.Get("usage"))
		case "timings":
			timings = value
		}
		return true
	})
	if timings.IsObject() { // llama.cpp's
		r.facts.Usage.CachedTokens = r.facts.Usage.CachedTokens.Or(count(timings, "cache_n"))
		r.facts.ServerTime = duration(timings.Get("prompt_ms"), time.Millisecond).
			Plus(duration(timings.Get("predicted_ms"), time.Millisecond))
	}
	// [DONE] should follow, though some imitations just end the body.
	r.facts.Trailing = r.facts.Streamed && r.facts.Finished
}

func chatChoice(r *Reader, choice gjson.Result) {
	message := choice.Get("delta")
	inPieces := message.Exists()
	if !inPieces {
		message = choice.Get("message")
	}
	if r.wantsOutput() {
		r.answer(message.Get("content"))
		r.answer(choice.Get("text"))
		r.output(gjson.GetMany(message.Raw, "reasoning_content", "reasoning", "refusal",
			"tool_calls.0.function.arguments", "function_call.arguments", "content.0.text", "content.0.thinking.0.text")...)
	}
	if strings.Contains(message.Raw, "_call") {
		for _, call := range append(message.Get("tool_calls").Array(), message.Get("function_call").Array()...) {
			chatToolCall(r, call, inPieces)
		}
	}
	reason, bit := choice.Get("finish_reason"), uint64(1)<<(choice.Get("index").Uint()%64)
	if reason.Str == "error" {
		r.fail(choice.Get("error"))
	}
	r.finish(reason)
	if reason.Str != "" {
		r.chat.finished |= bit
	}
	r.chat.begun |= bit
	r.facts.Finished = r.chat.finished == r.chat.begun
}

// chatToolCall reads a call, or a piece of one. Pieces of one call share an
// index. Some servers give every call the index 0 or none, and only new ids;
// some repeat the name in every piece, and some send it in parts.
func chatToolCall(r *Reader, call gjson.Result, inPieces bool) {
	id, index := call.Get("id").Str, call.Get("index")
	name := cmp.Or(call.Get("function.name").Str, call.Get("custom.name").Str, call.Get("name").Str)
	for i, known := range slices.Backward(r.chat.toolIndexes) {
		tool := &r.facts.Tools[i]
		if known != index.Int() {
			continue
		}
		anotherID := id != "" && tool.ID != "" && id != tool.ID
		if !inPieces || anotherID || !index.Exists() && id == "" && name != "" {
			break
		}
		tool.ID = cmp.Or(tool.ID, keptID(id))
		if name != tool.Name {
			tool.Name = toolName(tool.Name + name)
		}
		r.facts.HasToken = r.facts.HasToken || name != ""
		return
	}
	if (id != "" || name != "") && len(r.facts.Tools) < maxTools {
		r.ask(id, name)
		r.chat.toolIndexes = append(r.chat.toolIndexes, index.Int())
	}
}

func chatUsage(r *Reader, usage gjson.Result) {
	if usage.IsObject() {
		r.facts.Figures = openAIFigures(usage)
	}
}

// openAIFigures reads the names of both chat and Responses, in one pass. A
// gateway may give both, one of them as 0.
func openAIFigures(usage gjson.Result) (f Figures) {
	u := &f.Usage
	var total maybe.Int
	usage.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens", "input_tokens":
			u.InputTokens = larger(u.InputTokens, number(value))
		case "completion_tokens", "output_tokens":
			u.OutputTokens = larger(u.OutputTokens, number(value))
		case "total_tokens":
			total = number(value)
		case "prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens": // DeepSeek, Moonshot, LiteLLM
			u.CachedTokens = larger(u.CachedTokens, number(value))
		case "cache_creation_input_tokens":
			u.CacheWriteTokens = larger(u.CacheWriteTokens, number(value))
		case "prompt_tokens_details", "input_tokens_details":
			u.CachedTokens = larger(u.CachedTokens, count(value, "cached_tokens"))
			u.CacheWriteTokens = larger(u.CacheWriteTokens, count(value, "cache_write_tokens"))
		case "completion_tokens_details", "output_tokens_details":
			u.ReasoningTokens = larger(u.ReasoningTokens, count(value, "reasoning_tokens"))
		case "queue_time", "total_time": // Groq's total leaves its queue out.
			f.ServerTime = f.ServerTime.Plus(duration(value, time.Second))
		}
		return true
	})
	// Some imitations leave reasoning out of the output, but not out of the total.
	rest := total.N() - u.InputTokens.N()
	if u.InputTokens.Known() && u.OutputTokens.Known() && rest > u.OutputTokens.N() {
		u.OutputTokens = maybe.Of(rest)
	}
	return f
}
