package modelapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// OpenAIResponses is OpenAI's Responses API, over HTTP or a WebSocket.
const OpenAIResponses API = "responses"

var responses = provider{
	api: OpenAIResponses, maker: "openai",
	routes: []route{
		{suffix: "/v1/responses", operation: opChat},
		{suffix: "/openai/responses", operation: opChat},
		{suffix: "/codex/responses", operation: opChat},
		{suffix: "/responses/compact", operation: opChat},
	},
	request: responsesRequest,
	knows:   knowsResponses, reply: responsesReply,
	skim: skimmer{output: keys("delta"), notable: keys("response", "item", "error")},
}

func responsesRequest(q *Request, body jsonscan.Value) {
	openAICache(q, body)
	q.Creates = body.Get("type").Is("response.create")
	q.Lane = keptID(string(body.Get("stream_id").Text()))
	q.Prewarm = string(body.Get("generate").Raw()) == "false"
	conversation := body.Get("conversation")
	q.Previous = keptID(string(body.Get("previous_response_id").Or(conversation.Get("id")).Or(conversation).Text()))

	q.codexMetadata = body.Get("client_metadata").Get("x-codex-turn-metadata").Text()
	responsesTools(q, "", body.Get("tools"))
	q.add(work.PartSystem, body.Get("instructions"))
	for item := range body.Get("input").Each() {
		q.message++
		kind, id := string(item.Get("type").Text()), item.Get("call_id").Text()
		switch {
		case item.IsString():
			q.add(work.PartUser, item)
		case kind == "compaction_trigger":
			q.Purpose = names.PurposeCompaction
		case kind == "additional_tools":
			responsesTools(q, "", item.Get("tools"))
		case item.Get("role").Exists():
			q.add(partOf(item.Get("role")), item.Get("content"))
		case strings.HasSuffix(kind, "_output"):
			q.result(id, nil, item)
		case len(id) > 0:
			name := responsesToolName(string(item.Get("namespace").Text()), string(item.Get("name").Text()), kind)
			q.call(id, []byte(name), item)
		default: // reasoning, or what one of the server's own tools did
			q.add(work.PartAssistant, item)
		}
	}
}

func responsesTools(q *Request, namespace string, tools jsonscan.Value) {
	for tool := range tools.Each() {
		name := string(tool.Get("name").Or(tool.Get("server_label")).Text())
		if inner := tool.Get("tools"); inner.IsArray() {
			responsesTools(q, name, inner)
		} else {
			q.define([]byte(responsesToolName(namespace, name, string(tool.Get("type").Text()))), tool)
		}
	}
}

// responsesToolName names a built-in tool by its type, as in "shell_call". An MCP
// server's namespace goes before the name, as in other agents: mcp__server__tool.
func responsesToolName(namespace, name, kind string) string {
	if strings.HasPrefix(namespace, "mcp__") {
		return strings.TrimSuffix(namespace, "__") + "__" + name
	}
	return cmp.Or(name, strings.TrimSuffix(kind, "_call"))
}

func knowsResponses(event gjson.Result) bool {
	object := event.Get("object").Str
	return strings.HasPrefix(event.Get("type").Str, "response.") || object == "response" || object == "response.compaction"
}

func responsesReply(r *Reader, event gjson.Result) {
	switch kind := event.Get("type").Str; kind {
	case "":
		endResponse(r, event)
		r.facts.Queued = isQueued(event.Get("status"))
		r.facts.Finished = !r.facts.Queued
	case "response.created":
		r.noteModel(event, "response.model")
		r.facts.ID = keptID(event.Get("response.id").Str)
	case "response.output_item.added":
		r.output(event.Get("item.name"))
		responsesAsk(r, event.Get("item"))
	case "response.output_item.done":
		item := event.Get("item")
		r.facts.OutputBytes += len(item.Raw)
		responsesAsk(r, item)
		responsesWork(r, item)
	case "response.output_text.delta":
		r.answer(event.Get("delta"))
	case "response.completed", "response.incomplete", "response.failed", "response.cancelled", "response.done":
		endResponse(r, event.Get("response"))
	default:
		if strings.HasSuffix(kind, ".delta") {
			r.output(event.Get("delta"))
		}
	}
}

// isQueued reports whether a reply's status says that the work is still to come.
func isQueued(status gjson.Result) bool { return status.Str == "queued" || status.Str == "in_progress" }

// responsesAsk notes an output item that the agent is to answer. The server's
// own tools have no call_id. A stream lists each item three times.
func responsesAsk(r *Reader, item gjson.Result) {
	id, kind := item.Get("call_id").Str, item.Get("type").Str
	byAgent := id != "" && strings.HasSuffix(kind, "_call") && item.Get("execution").Str != "server"
	if byAgent && !slices.ContainsFunc(r.facts.Tools, func(known Tool) bool { return known.ID == id }) {
		r.ask(id, responsesToolName(item.Get("namespace").Str, item.Get("name").Str, kind))
	}
}

// responsesWork reads the arguments of a whole item. A request that names the reply
// which the server holds does not repeat them.
func responsesWork(r *Reader, item gjson.Result) {
	id := item.Get("call_id").Str
	at := slices.IndexFunc(r.facts.Tools, func(known Tool) bool { return known.ID == id })
	if at >= 0 && r.facts.Tools[at].Work == (command.Call{}) {
		r.facts.Tools[at].read(argumentsOf(item))
	}
}

func endResponse(r *Reader, response gjson.Result) {
	r.facts.Finished = true
	r.noteModel(response, "model")
	var status, reason, failure gjson.Result
	// In one pass, since a response repeats the request's tools and instructions.
	response.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			r.facts.ID = keptID(value.Str)
		case "status":
			status = value
		case "incomplete_details":
			reason = value.Get("reason")
		case "error":
			failure = value
		case "usage":
			r.facts.Figures = openAIFigures(value)
		case "output":
			r.facts.OutputBytes = cmp.Or(r.facts.OutputBytes, len(value.Raw))
			for _, item := range value.Array() {
				responsesAsk(r, item)
				responsesWork(r, item)
				if !r.facts.Streamed && r.Text != nil {
					r.answer(item.Get(`content.#(type=="output_text").text`))
				}
			}
		}
		return true
	})
	r.finish(status)
	r.finish(reason)
	if status.Str == "failed" {
		r.fail(failure)
	}
}

// LaneOf returns the lane of an event on a socket. It matches [Request.Lane].
func LaneOf(event []byte) string { return gjson.GetBytes(event, "stream_id").Str }
