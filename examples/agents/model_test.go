//go:build agents && linux

package agents

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// What each reply takes and costs.
const (
	replyTime    = 500 * time.Millisecond
	inputTokens  = 2000
	outputTokens = 30
)

// toolCall is a tool's name, and its arguments as the agent takes them.
type toolCall struct{ name, input string }

// model is a server that asks for the tools of a script, a step for each reply, and then
// answers. It speaks Anthropic's Messages, OpenAI's Responses and Gemini's API.
type model struct {
	script [][]toolCall

	mu    sync.Mutex
	calls int
}

// reply is what to say, in whichever format.
type reply struct {
	id    string
	text  string
	tools []toolCall
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	switch path := r.URL.Path; {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case strings.HasSuffix(path, "/messages"):
		results := request.Get(`messages.#.content.#(type=="tool_result")#|@flatten|#`)
		writeMessages(w, m.next(request.Get("tools.#").Int() > 0, results.Int()))
	case strings.HasSuffix(path, "/responses"):
		writeResponses(w, m.next(true, request.Get(`input.#(type%"*_call_output")#|#`).Int()))
	case strings.HasSuffix(path, "enerateContent"):
		results := request.Get(`contents.#.parts.#.functionResponse|@flatten|#`)
		writeGemini(w, m.next(request.Get("tools.#").Int() > 0, results.Int()), strings.Contains(path, "stream"))
	default:
		http.NotFound(w, r)
	}
}

// next finds the step by how many tools' results the request has. A request that offers
// no tools is a side call, as for a title.
func (m *model) next(offersTools bool, results int64) reply {
	m.mu.Lock()
	m.calls++
	r := reply{id: strconv.Itoa(m.calls), text: "The check passes."}
	m.mu.Unlock()
	time.Sleep(replyTime)
	for _, step := range m.script {
		if offersTools && results == 0 {
			r.text, r.tools = "One moment.", step
		}
		results -= int64(len(step))
	}
	return r
}

func (m *model) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls
}

// eventWriter returns a function that sends one server-sent event, given its other fields.
func eventWriter(w http.ResponseWriter) func(kind, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	return func(kind, fields string) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, strings.TrimSuffix(","+fields, ","))
	}
}

func writeMessages(w http.ResponseWriter, r reply) {
	send := eventWriter(w)
	block := func(index int, start, delta string) {
		send("content_block_start", fmt.Sprintf(`"index":%d,"content_block":%s`, index, start))
		send("content_block_delta", fmt.Sprintf(`"index":%d,"delta":%s`, index, delta))
		send("content_block_stop", fmt.Sprintf(`"index":%d`, index))
	}
	send("message_start", fmt.Sprintf(`"message":{"id":"msg_%s","type":"message","role":"assistant",`+
		`"model":"scripted","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, r.id, inputTokens))
	block(0, `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, r.text))
	reason := "end_turn"
	for i, tool := range r.tools {
		reason = "tool_use"
		block(i+1, fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s_%d","name":%q,"input":{}}`, r.id, i, tool.name),
			fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, tool.input))
	}
	send("message_delta", fmt.Sprintf(`"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, reason, outputTokens))
	send("message_stop", "")
}

func writeResponses(w http.ResponseWriter, r reply) {
	items := []string{fmt.Sprintf(
		`{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%q}]}`,
		r.id, r.text)}
	for i, tool := range r.tools {
		items = append(items, fmt.Sprintf(
			`{"type":"custom_tool_call","call_id":"call_%s_%d","name":%q,"input":%q}`, r.id, i, tool.name, tool.input))
	}
	send := eventWriter(w)
	send("response.created", fmt.Sprintf(`"response":{"id":"resp_%s"}`, r.id))
	for i, item := range items {
		send("response.output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, item))
		send("response.output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, item))
	}
	send("response.completed", fmt.Sprintf(`"response":{"id":"resp_%s","status":"completed","output":[%s],`+
		`"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		r.id, strings.Join(items, ","), inputTokens, outputTokens, inputTokens+outputTokens))
}

func writeGemini(w http.ResponseWriter, r reply, streamed bool) {
	parts := fmt.Sprintf(`{"text":%q}`, r.text)
	for _, tool := range r.tools {
		parts += fmt.Sprintf(`,{"functionCall":{"name":%q,"args":%s}}`, tool.name, tool.input)
	}
	body := fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		parts, inputTokens, outputTokens, inputTokens+outputTokens)
	w.Header().Set("Content-Type", "application/json")
	if streamed {
		w.Header().Set("Content-Type", "text/event-stream")
		body = "data: " + body + "\n\n"
	}
	fmt.Fprint(w, body)
}
