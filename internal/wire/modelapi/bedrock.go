package modelapi

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

// Bedrock is Amazon Bedrock's Converse and Invoke. Invoke passes on each model's
// own format: Anthropic's and OpenAI's have their readers, and the rest are read here.
const Bedrock API = "bedrock"

var bedrock = provider{
	api: Bedrock, maker: "aws.bedrock",
	routes: []route{
		{suffix: "/converse", operation: opChat, modelAfter: "/model/"},
		{suffix: "/converse-stream", operation: opChat, modelAfter: "/model/"},
		{suffix: "/invoke", operation: opEmbeddings, modelAfter: "/model/", modelHas: "embed"},
		{suffix: "/invoke", operation: opChat, modelAfter: "/model/"},
		{suffix: "/invoke-with-response-stream", operation: opChat, modelAfter: "/model/"},
	},
	request: bedrockRequest,
	knows:   knowsBedrock, reply: bedrockReply,
	skim: skimmer{output: keys("delta", "generation"), notable: keys("stop_reason", invocationMetrics)},
}

// invocationMetrics is what Bedrock adds to the last event of any model's stream.
const invocationMetrics = "amazon-bedrock-invocationMetrics"

func bedrockRequest(q *Request, body jsonscan.Value) {
	switch {
	case body.Get("anthropic_version").Exists():
		anthropicRequest(q, body)
	case isConverse(body):
		converseRequest(q, body)
	default:
		chatRequest(q, body)
	}
}

// isConverse tells Converse from OpenAI's chat by its blocks, which have no type.
func isConverse(body jsonscan.Value) bool {
	for message := range body.Get("messages").Each() {
		for block := range message.Get("content").Each() {
			return block.IsObject() && !block.Get("type").Exists()
		}
	}
	return false
}

func converseRequest(q *Request, body jsonscan.Value) {
	q.Cache = markedCache
	for tool := range body.Get("toolConfig").Get("tools").Each() {
		if !isCachePoint(q, tool) {
			q.define(tool.Get("toolSpec").Or(tool.Get("systemTool")).Get("name").Text(), tool)
		}
	}
	for block := range body.Get("system").Each() {
		if !isCachePoint(q, block) {
			q.add(work.PartSystem, block)
		}
	}
	for message := range body.Get("messages").Each() {
		q.message++
		for block := range message.Get("content").Each() {
			switch call, result := block.Get("toolUse"), block.Get("toolResult"); {
			case call.Exists():
				q.call(call.Get("toolUseId").Text(), call.Get("name").Text(), block)
			case result.Exists():
				q.result(result.Get("toolUseId").Text(), nil, block)
			case !isCachePoint(q, block):
				q.add(partOf(message.Get("role")), block)
			}
		}
	}
}

// isCachePoint notes a cache marker, which in Converse is a block of its own.
func isCachePoint(q *Request, block jsonscan.Value) bool {
	marker := block.Get("cachePoint")
	q.mark(marker)
	return marker.Exists()
}

// bedrockState is what is kept from one frame to the next.
type bedrockState struct {
	headers   []byte // of the last event, which most repeat
	isChunk   bool   // they say that the payload wraps a model's own event
	unwrapped []byte
}

// unwrapBedrock returns the event in a frame. Invoke's is in base64, under "bytes".
func (r *Reader) unwrapBedrock(frame framing.Frame) []byte {
	s := &r.bedrock
	if !bytes.Equal(frame.Headers, s.headers) {
		if kind := frame.Header(":message-type"); len(kind) > 0 && string(kind) != "event" {
			name := cmp.Or(string(frame.Header(":exception-type")), string(frame.Header(":error-code")))
			r.facts.Error = cmp.Or(r.facts.Error, identifier(name), names.ErrorOther)
			return nil
		}
		s.headers, s.isChunk = append(s.headers[:0], frame.Headers...), string(frame.Header(":event-type")) == "chunk"
	}
	if !s.isChunk {
		return frame.Payload
	}
	encoded, isUsual := bytes.CutPrefix(frame.Payload, []byte(`{"bytes":"`))
	encoded, _, _ = bytes.Cut(encoded, []byte(`"`))
	if !isUsual || bytes.IndexByte(encoded, '\\') >= 0 { // JSON may escape a slash.
		encoded = []byte(gjson.GetBytes(frame.Payload, "bytes").Str)
	}
	s.unwrapped, _ = base64.StdEncoding.AppendDecode(s.unwrapped[:0], encoded) // What is cut is no valid JSON.
	return s.unwrapped
}

// ownOutputs are where Meta's, Amazon's and Mistral's models put their text.
var ownOutputs = []string{"generation", "outputText", "outputs.0.text"}

func knowsBedrock(event gjson.Result) bool {
	event = unwrapNova(event)
	return event.Get("contentBlockIndex").Exists() || event.Get("usage.inputTokens").Exists() ||
		event.Get("generation_token_count").Exists() || event.Get("inputTextTokenCount").Exists() ||
		event.Get("outputs.0.stop_reason").Exists() || event.Get(invocationMetrics).Exists()
}

// unwrapNova opens the events of Amazon's Nova, which are Converse's under their names.
func unwrapNova(event gjson.Result) gjson.Result {
	event.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "metadata":
			event = value
		}
		return false
	})
	return event
}

func bedrockReply(r *Reader, event gjson.Result) {
	event = unwrapNova(event)
	if r.wantsOutput() {
		r.output(gjson.GetMany(event.Raw, "delta.text", "delta.reasoningContent.text", "delta.toolUse.input")...)
		r.output(gjson.GetMany(event.Raw, ownOutputs...)...)
	}
	for _, block := range append(event.Get("output.message.content").Array(), event.Get("start")) {
		if call := block.Get("toolUse"); call.Exists() && call.Get("type").Str != "server_tool_use" {
			r.ask(call.Get("toolUseId").Str, call.Get("name").Str)
		}
	}
	if reason := event.Get("stopReason"); reason.Exists() {
		r.finish(reason)
		r.facts.Trailing = r.facts.Streamed // The usage follows.
	}
	if usage := event.Get("usage"); usage.IsObject() {
		r.facts.Trailing = false
		r.facts.Usage = withCache(work.Usage{
			InputTokens:      count(usage, "inputTokens"),
			OutputTokens:     count(usage, "outputTokens"),
			CachedTokens:     count(usage, "cacheReadInputTokens").Or(count(usage, "cacheReadInputTokenCount")),
			CacheWriteTokens: count(usage, "cacheWriteInputTokens").Or(count(usage, "cacheWriteInputTokenCount")),
		})
		r.facts.ServerTime = duration(event.Get("metrics.latencyMs"), time.Millisecond)
	}
}

func (r *Reader) readInvocationMetrics(event gjson.Result) {
	metrics := event.Get(invocationMetrics)
	if !metrics.IsObject() {
		return
	}
	r.facts.Finished, r.facts.Trailing = true, false
	r.facts.Figures = r.facts.Or(Figures{
		bedrockUsage(count(metrics, "inputTokenCount"), count(metrics, "outputTokenCount"),
			count(metrics, "cacheReadInputTokenCount"), count(metrics, "cacheWriteInputTokenCount")),
		duration(metrics.Get("invocationLatency"), time.Millisecond),
	})
}

// bedrockHeaderUsage reads the counts of an Invoke that is not streamed, for any model.
func bedrockHeaderUsage(header http.Header) work.Usage {
	return bedrockUsage(
		number(headerNumber(header, "X-Amzn-Bedrock-Input-Token-Count")),
		number(headerNumber(header, "X-Amzn-Bedrock-Output-Token-Count")),
		number(headerNumber(header, "X-Amzn-Bedrock-Cache-Read-Input-Token-Count")),
		number(headerNumber(header, "X-Amzn-Bedrock-Cache-Write-Input-Token-Count")))
}

func bedrockUsage(uncached, output, cacheRead, cacheWrite maybe.Int) work.Usage {
	return withCache(work.Usage{
		InputTokens: uncached, OutputTokens: output, CachedTokens: cacheRead, CacheWriteTokens: cacheWrite,
	})
}
