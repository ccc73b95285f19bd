package otelocc_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/mock"
)

// talk is a conversation that can be written in any format.
type talk struct {
	system string
	tools  []string
	task   string
	rounds [][]use // the tools that each reply asked for
}

// use is one call of a tool.
type use struct{ id, name, result string }

func (c talk) then(round ...use) talk {
	c.rounds = append(slices.Clip(c.rounds), round)
	return c
}

// format holds a provider's JSON as templates, in which $ID, $NAME and $TEXT are
// strings and $ALL is a list. A canary stands wherever a real one has free text.
type format struct {
	name, path, contentType string

	request                     string // with $SYSTEM and $TOOLS, and the messages as $ALL
	tool, user, call, result    string
	calls, results              string // the messages around them
	opening, token, ask, ending string // events of a reply, a line each
	frame                       func(event string) string
}

const schema = `{"type":"object","properties":{"path":{"type":"string","description":"CANARY: the file to work on"},` +
	`"limit":{"type":"integer","minimum":0,"description":"How many lines"}},"required":["path"],` +
	`"additionalProperties":false}`

func asSSE(event string) string { return "data: " + event + "\n\n" }

// asNamedSSE names the event by its first value, as Anthropic and Responses do.
func asNamedSSE(event string) string {
	return "event: " + strings.Split(event, `"`)[3] + "\n" + asSSE(event)
}

const chatChunk = `{"id":"chatcmpl-C1a2b3c4d5e6f7g8h9i0j1k2l3m4n","object":"chat.completion.chunk",` +
	`"created":1790000000,"model":"m","system_fingerprint":"fp_0a1b2c3d4e",`

var chatFormat = format{
	name: "chat", path: chatPath, contentType: "text/event-stream", frame: asSSE,
	request: `{"messages":[{"role":"system","content":$SYSTEM},$ALL],"model":"m","tools":[$TOOLS],"stream":true}`,
	tool:    `{"type":"function","function":{"name":$NAME,"description":$TEXT,"parameters":` + schema + `}}`,
	user:    `{"role":"user","content":$TEXT}`,
	call:    `{"id":$ID,"type":"function","function":{"name":$NAME,"arguments":"{\"path\":\"CANARY\"}"}}`,
	calls:   `{"role":"assistant","content":null,"tool_calls":[$ALL]}`,
	result:  `{"role":"tool","tool_call_id":$ID,"content":$TEXT}`, results: `$ALL`,
	opening: chatChunk + `"choices":[{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}`,
	token:   chatChunk + `"choices":[{"index":0,"delta":{"content":$TEXT},"finish_reason":null}]}`,
	ask: chatChunk + `"choices":[{"index":0,` +
		`"delta":{"tool_calls":[{"index":$N,"id":$ID,"function":{"name":$NAME,"arguments":""}}]}}]}` + "\n" +
		chatChunk + `"choices":[{"index":0,"delta":{"tool_calls":[{"index":$N,"function":{"arguments":"CANARY"}}]}}]}`,
	ending: chatChunk + `"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n" +
		chatChunk + `"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7}}` + "\n[DONE]",
}

var responsesFormat = format{
	name: "responses", path: "/v1/responses", contentType: "text/event-stream", frame: asNamedSSE,
	request: `{"type":"response.create","model":"m","instructions":$SYSTEM,"input":[$ALL],"tools":[$TOOLS],"stream":true}`,
	tool:    `{"type":"function","name":$NAME,"description":$TEXT,"parameters":` + schema + `}`,
	user:    `{"type":"message","role":"user","content":[{"type":"input_text","text":$TEXT}]}`,
	call:    `{"type":"function_call","call_id":$ID,"name":$NAME,"arguments":"CANARY"}`, calls: `$ALL`,
	result: `{"type":"function_call_output","call_id":$ID,"output":$TEXT}`, results: `$ALL`,
	opening: `{"type":"response.created","response":{"id":"resp_1","model":"m"}}`,
	token: `{"type":"response.output_text.delta","sequence_number":$N,"item_id":"msg_0a1b2c3d4e5f6a7b8c9d",` +
		`"output_index":0,"content_index":0,"delta":$TEXT}`,
	ask: `{"type":"response.output_item.added","item":{"type":"function_call","call_id":$ID,"name":$NAME}}` + "\n" +
		`{"type":"response.output_item.done",` +
		`"item":{"type":"function_call","call_id":$ID,"name":$NAME,"arguments":"CANARY"}}`,
	ending: `{"type":"response.completed",` +
		`"response":{"id":"resp_1","status":"completed","usage":{"input_tokens":100,"output_tokens":7}}}`,
}

var anthropicFormat = format{
	name: "anthropic", path: "/v1/messages", contentType: "text/event-stream", frame: asNamedSSE,
	request: `{"anthropic_version":"v","model":"m","messages":[$ALL],"system":[{"type":"text","text":$SYSTEM}],` +
		`"tools":[$TOOLS],"stream":true}`,
	tool:   `{"name":$NAME,"description":$TEXT,"input_schema":` + schema + `}`,
	user:   `{"role":"user","content":$TEXT}`,
	call:   `{"type":"tool_use","id":$ID,"name":$NAME,"input":{"path":"CANARY"}}`,
	calls:  `{"role":"assistant","content":[$ALL]}`,
	result: `{"type":"tool_result","tool_use_id":$ID,"content":$TEXT}`, results: `{"role":"user","content":[$ALL]}`,
	opening: `{"type":"message_start","message":{"model":"m","usage":{"input_tokens":100}}}`,
	token:   `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":$TEXT}}`,
	ask: `{"type":"content_block_start","index":1,` +
		`"content_block":{"type":"tool_use","id":$ID,"name":$NAME,"input":{}}}`,
	ending: `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}` +
		"\n" + `{"type":"message_stop"}`,
}

// The server gives no ids, and the agent makes some up.
var geminiFormat = format{
	name: "gemini", path: "/v1beta/models/m:streamGenerateContent?alt=sse", contentType: "text/event-stream",
	frame: func(event string) string { return "data: " + event + "\r\n\r\n" },
	request: `{"contents":[$ALL],"systemInstruction":{"parts":[{"text":$SYSTEM}]},` +
		`"tools":[{"functionDeclarations":[$TOOLS]}]}`,
	tool: `{"name":$NAME,"description":$TEXT,"parameters":` + schema + `}`,
	user: `{"role":"user","parts":[{"text":$TEXT}]}`,
	call: `{"functionCall":{"id":$ID,"name":$NAME,"args":{"path":"CANARY"}}}`, calls: `{"role":"model","parts":[$ALL]}`,
	result:  `{"functionResponse":{"id":$ID,"name":$NAME,"response":{"output":$TEXT}}}`,
	results: `{"role":"user","parts":[$ALL]}`,
	token: `{"candidates":[{"content":{"role":"model","parts":[{"text":$TEXT}]}}],` +
		`"usageMetadata":{"promptTokenCount":100},"modelVersion":"m"}`,
	ask: `{"candidates":[{"content":{"role":"model",` +
		`"parts":[{"functionCall":{"name":$NAME,"args":{"path":"CANARY"}}}]}}]}`,
	ending: `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":7}}`,
}

var interactionsFormat = format{
	name: "interactions", path: "/v1beta/interactions", contentType: "text/event-stream", frame: asNamedSSE,
	request: `{"model":"m","system_instruction":$SYSTEM,"input":[$ALL],"tools":[$TOOLS],"stream":true}`,
	tool:    responsesFormat.tool,
	user:    `{"type":"user_input","content":[{"type":"text","text":$TEXT}]}`,
	call:    `{"type":"function_call","id":$ID,"name":$NAME,"arguments":{"path":"CANARY"}}`, calls: `$ALL`,
	result: `{"type":"function_result","call_id":$ID,"result":$TEXT}`, results: `$ALL`,
	opening: `{"event_type":"interaction.created","interaction":{"id":"i","model":"m"}}`,
	token:   `{"event_type":"step.delta","index":0,"delta":{"type":"text","text":$TEXT}}`,
	ask:     `{"event_type":"step.start","index":1,"step":{"type":"function_call","id":$ID,"name":$NAME}}`,
	ending: `{"event_type":"interaction.completed",` +
		`"interaction":{"status":"completed","usage":{"total_input_tokens":100,"total_output_tokens":7}}}`,
}

// Its results have neither an id nor a name.
var ollamaFormat = format{
	name: "ollama", path: "/api/chat", contentType: "application/x-ndjson",
	frame:   func(event string) string { return event + "\n" },
	request: chatFormat.request, tool: chatFormat.tool, user: chatFormat.user,
	call: `{"function":{"name":$NAME,"arguments":{"path":"CANARY"}}}`, calls: chatFormat.calls,
	result: `{"role":"tool","content":$TEXT}`, results: `$ALL`,
	token: `{"model":"m","created_at":"2026-01-02T03:04:05.$NZ","message":{"role":"assistant","content":$TEXT},` +
		`"done":false}`,
	ask: `{"model":"m","message":{"tool_calls":[{"function":{"name":$NAME,"arguments":{"path":"CANARY"}}}]},` +
		`"done":false}`,
	ending: `{"model":"m","done":true,"prompt_eval_count":100,"eval_count":7}`,
}

var converseFormat = format{
	name: "converse", path: "/model/m/converse-stream", contentType: "application/vnd.amazon.eventstream",
	frame: func(event string) string {
		eventType, payload, _ := strings.Cut(event, " ")
		return mock.AWSEvent(eventType, payload)
	},
	request: `{"messages":[$ALL],"system":[{"text":$SYSTEM}],"toolConfig":{"tools":[$TOOLS]}}`,
	tool:    `{"toolSpec":{"name":$NAME,"description":$TEXT,"inputSchema":{"json":` + schema + `}}}`,
	user:    `{"role":"user","content":[{"text":$TEXT}]}`,
	call:    `{"toolUse":{"toolUseId":$ID,"name":$NAME,"input":{"path":"CANARY"}}}`,
	calls:   `{"role":"assistant","content":[$ALL]}`,
	result:  `{"toolResult":{"toolUseId":$ID,"content":[{"text":$TEXT}]}}`, results: `{"role":"user","content":[$ALL]}`,
	opening: `messageStart {"role":"assistant"}`,
	token:   `contentBlockDelta {"contentBlockIndex":0,"delta":{"text":$TEXT},"p":"abcdefghijklmnop"}`,
	ask:     `contentBlockStart {"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":$ID,"name":$NAME}}}`,
	ending:  `messageStop {"stopReason":"end_turn"}` + "\n" + `metadata {"usage":{"inputTokens":100,"outputTokens":7}}`,
}

func codeAssistFormat() format {
	f := geminiFormat
	f.name, f.path = "code-assist", "/v1internal:streamGenerateContent?alt=sse"
	f.request = `{"model":"m","request":` + f.request + `}`
	f.frame = func(event string) string { return geminiFormat.frame(`{"response":` + event + `}`) }
	return f
}

func invokeFormat() format {
	f := anthropicFormat
	f.name, f.path = "invoke", "/model/m/invoke-with-response-stream"
	f.contentType, f.frame = converseFormat.contentType, mock.AWSChunk
	return f
}

var formats = []format{
	chatFormat, responsesFormat, anthropicFormat, geminiFormat, codeAssistFormat(),
	interactionsFormat, ollamaFormat, converseFormat, invokeFormat(),
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func fill(template string, n int, u use) string {
	for _, pair := range [][2]string{
		{"$ID", quote(u.id)}, {"$NAME", quote(u.name)}, {"$N", strconv.Itoa(n)}, {"$TEXT", quote(u.result)},
	} {
		template = strings.ReplaceAll(template, pair[0], pair[1])
	}
	return template
}

func fillEach(template string, uses []use) string {
	var all []string
	for i, u := range uses {
		all = append(all, fill(template, i, u))
	}
	return strings.Join(all, ",")
}

func (f format) requestOf(c talk) string {
	var tools []use
	for _, name := range c.tools {
		tools = append(tools, use{name: name, result: strings.Repeat("CANARY: when to use "+name+".\n", 40)})
	}
	messages := []string{fill(f.user, 0, use{result: c.task})}
	for _, round := range c.rounds {
		messages = append(messages,
			strings.Replace(f.calls, "$ALL", fillEach(f.call, round), 1),
			strings.Replace(f.results, "$ALL", fillEach(f.result, round), 1))
	}
	defined, all := fillEach(f.tool, tools), strings.Join(messages, ",")
	return strings.NewReplacer("$SYSTEM", quote(c.system), "$TOOLS", defined, "$ALL", all).Replace(f.request)
}

func (f format) eventsOf(tokens int, asked ...use) []string {
	events := []string{f.opening}
	for i := range tokens {
		events = append(events, fill(f.token, i, use{result: fmt.Sprint(" CANARY", i)}))
	}
	for i, u := range asked {
		events = append(events, fill(f.ask, i, u))
	}
	return strings.Split(strings.TrimSpace(strings.Join(append(events, f.ending), "\n")), "\n")
}

func (f format) replyOf(tokens int, asked ...use) string {
	var body strings.Builder
	for _, event := range f.eventsOf(tokens, asked...) {
		body.WriteString(f.frame(event))
	}
	return body.String()
}
