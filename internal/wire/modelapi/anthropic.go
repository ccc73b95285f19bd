package modelapi

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// Anthropic is Anthropic's Messages API, also as Vertex AI serves it.
const Anthropic API = "anthropic"

const (
	anthropicHosts = ".anthropic.com"
	onVertex       = "/publishers/anthropic/models/"
	// vertexTokenCounter stands in a path like a model, and is none.
	vertexTokenCounter = "count-tokens"
	// billingBlock begins a block of Claude Code's system prompt that can differ
	// on every call. Anthropic's own server takes it out, and no other does.
	billingBlock = "x-anthropic-billing-header:"
)

var anthropic = provider{
	api: Anthropic, maker: "anthropic",
	routes: []route{
		{suffix: "/v1/messages", operation: opChat},
		{suffix: ":rawPredict", operation: opChat, modelAfter: onVertex},
		{suffix: ":streamRawPredict", operation: opChat, modelAfter: onVertex},
	},
	request: anthropicRequest,
	knows:   knowsAnthropic, reply: anthropicReply,
	skim: skimmer{output: keys("delta"), notable: keys("name", "usage", "stop_reason", "error")},
}

// markedCache is Anthropic's, whose shortest cached prompt depends on the model.
var markedCache = Cache{Life: usualCache.Life, MinTokens: 4096, NeedsMarker: true}

func anthropicRequest(q *Request, body jsonscan.Value) {
	q.Cache = markedCache
	for tool := range body.Get("tools").Each() {
		q.define(tool.Get("name").Or(tool.Get("type")).Text(), tool)
	}
	for block := range body.Get("system").Each() {
		if !strings.HasSuffix(q.host, anthropicHosts) || !bytes.HasPrefix(block.Get("text").Text(), []byte(billingBlock)) {
			q.add(work.PartSystem, block)
		}
	}
	for message := range body.Get("messages").Each() {
		q.message++
		part := partOf(message.Get("role"))
		for block := range message.Get("content").Each() {
			switch string(block.Get("type").Text()) {
			case "tool_use":
				q.call(block.Get("id").Text(), block.Get("name").Text(), block)
			case "tool_result":
				q.result(block.Get("tool_use_id").Text(), nil, block)
			default:
				q.add(part, block)
			}
		}
	}
	q.mark(body.Get("cache_control"))
	for _, item := range q.Items {
		q.mark(item.Body.Get("cache_control"))
	}
}

func knowsAnthropic(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "message_start", "content_block_start", "content_block_delta":
		return true
	case "message":
		return event.Get("usage.input_tokens").Exists()
	}
	return false
}

func anthropicReply(r *Reader, event gjson.Result) {
	switch event.Get("type").Str {
	case "message":
		anthropicMessage(r, event)
		r.finish(event.Get("stop_reason"))
	case "message_start":
		anthropicMessage(r, event.Get("message"))
	case "content_block_start":
		anthropicBlock(r, event.Get("content_block"))
	case "content_block_delta":
		if r.wantsOutput() {
			r.answer(event.Get("delta.text"))
			r.output(gjson.GetMany(event.Raw, "delta.thinking", "delta.partial_json", "delta.content")...)
		}
	case "message_delta":
		r.facts.Finish = identifier(event.Get("delta.stop_reason").Str)
		r.facts.Usage = r.anthropic.add(event.Get("usage"))
	case "message_stop":
		r.facts.Finished = true
	}
}

func anthropicMessage(r *Reader, message gjson.Result) {
	r.noteModel(message, "model")
	for _, block := range message.Get("content").Array() {
		anthropicBlock(r, block)
	}
	r.facts.Usage = r.anthropic.add(message.Get("usage"))
}

func anthropicBlock(r *Reader, block gjson.Result) {
	// The server runs a server_tool_use or an mcp_tool_use itself.
	if block.Get("type").Str == "tool_use" {
		r.ask(block.Get("id").Str, block.Get("name").Str)
	} else if r.wantsOutput() {
		r.answer(block.Get("text"))
		r.output(block.Get("name"), block.Get("thinking"))
	}
}

// anthropicState holds the counts as Anthropic gives them, with the cache left
// out of the input.
type anthropicState struct{ top, iterations Usage }

// add takes a usage object, and returns the usage so far. The counts are
// cumulative, and an event may give only some of them.
func (s *anthropicState) add(usage gjson.Result) Usage {
	s.top = combine(anthropicCounts(usage), s.top, maybe.Int.Or)
	// The top level leaves out the work of a compaction or an advisor.
	if iterations := usage.Get("iterations").Array(); len(iterations) > 0 {
		s.iterations = Usage{}
		for _, iteration := range iterations {
			s.iterations = combine(s.iterations, anthropicCounts(iteration), maybe.Int.Plus)
		}
	}
	return combine(s.top, s.iterations, larger).withCache()
}

func anthropicCounts(usage gjson.Result) Usage {
	return Usage{
		Input:      count(usage, "input_tokens"),
		Output:     count(usage, "output_tokens"),
		CacheRead:  count(usage, "cache_read_input_tokens"),
		CacheWrite: count(usage, "cache_creation_input_tokens"),
		Reasoning:  count(usage, "output_tokens_details.thinking_tokens"),
	}
}

func combine(a, b Usage, with func(a, b maybe.Int) maybe.Int) Usage {
	return Usage{
		with(a.Input, b.Input), with(a.Output, b.Output),
		with(a.CacheRead, b.CacheRead), with(a.CacheWrite, b.CacheWrite), with(a.Reasoning, b.Reasoning),
	}
}

// withCache adds the cache's tokens to an input that was counted without them.
func (u Usage) withCache() Usage {
	if u.Input.Known() {
		u.Input = u.Input.Plus(u.CacheRead).Plus(u.CacheWrite)
	}
	return u
}
