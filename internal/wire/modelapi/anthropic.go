package modelapi

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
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
	knows:   knowsAnthropic, reply: anthropicReply, passedOver: threadDelta,
	skim: skimmer{output: keys("delta"), notable: keys("name", "usage", "stop_reason", "error")},
}

// markedCache is Anthropic's, whose shortest cached prompt depends on the model.
var markedCache = Cache{Life: usualCache.Life, MinTokens: 4096, NeedsMarker: true}

func anthropicRequest(q *Request, body jsonscan.Value) {
	q.Cache = markedCache
	q.Previous, q.KeepsHead = keptID(string(body.Get("thread").Get("previous_message_id").Text())), true
	q.setting("the thinking budget", body.Get("thinking"))
	q.setting("the effort", body.Get("output_config").Get("effort"))
	q.setting("tool_choice", body.Get("tool_choice"))
	q.setting("the speed", body.Get("speed"))
	for tool := range body.Get("tools").Each() {
		q.define(tool.Get("name").Or(tool.Get("type")).Text(), tool)
	}
	for block := range body.Get("system").Each() {
		isBilling := bytes.HasPrefix(block.Get("text").Text(), []byte(billingBlock))
		if isBilling && bytes.Contains(block.Get("text").Text(), []byte("cc_is_subagent=true")) {
			q.Purpose = names.PurposeSubAgent
		}
		if !isBilling || !strings.HasSuffix(q.host, anthropicHosts) {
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
	case "content_block_stop":
		threadBlockEnds(r)
	case "content_block_delta":
		if !r.skimmed.isReread {
			threadDelta(r, []byte(event.Raw))
		}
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
	r.facts.ID = keptID(message.Get("id").Str)
	for _, block := range message.Get("content").Array() {
		anthropicBlock(r, block)
	}
	r.facts.Usage = r.anthropic.add(message.Get("usage"))
}

func anthropicBlock(r *Reader, block gjson.Result) {
	before := len(r.facts.Tools)
	// The server runs a server_tool_use or an mcp_tool_use itself.
	if block.Get("type").Str == "tool_use" {
		r.ask(block.Get("id").Str, block.Get("name").Str)
	} else if r.wantsOutput() {
		r.answer(block.Get("text"))
		r.output(block.Get("name"), block.Get("thinking"))
	}
	threadBlock(r, block, len(r.facts.Tools) > before)
}

// anthropicState holds the counts as Anthropic gives them, with the cache left
// out of the input.
type anthropicState struct{ top, iterations work.Usage }

// add takes a usage object, and returns the usage so far. The counts are
// cumulative, and an event may give only some of them.
func (s *anthropicState) add(usage gjson.Result) work.Usage {
	s.top = anthropicCounts(usage).Or(s.top)
	// The top level leaves out the work of a compaction or an advisor.
	if iterations := usage.Get("iterations").Array(); len(iterations) > 0 {
		s.iterations = work.Usage{}
		for _, iteration := range iterations {
			s.iterations = s.iterations.Plus(anthropicCounts(iteration))
		}
	}
	return withCache(s.top.Combine(s.iterations, larger))
}

func anthropicCounts(usage gjson.Result) work.Usage {
	return work.Usage{
		InputTokens:      count(usage, "input_tokens"),
		OutputTokens:     count(usage, "output_tokens"),
		CachedTokens:     count(usage, "cache_read_input_tokens"),
		CacheWriteTokens: count(usage, "cache_creation_input_tokens"),
		ReasoningTokens:  count(usage, "output_tokens_details.thinking_tokens"),

		CacheWriteHourTokens: count(usage, "cache_creation.ephemeral_1h_input_tokens"),
	}
}

// withCache adds the cache's tokens to an input that was counted without them.
func withCache(u work.Usage) work.Usage {
	if u.InputTokens.Known() {
		u.InputTokens = u.InputTokens.Plus(u.CachedTokens).Plus(u.CacheWriteTokens)
	}
	return u
}
