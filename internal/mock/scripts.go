package mock

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// script is one format's reply, streamed and whole, with $NAMES to fill in.
type script struct {
	contentType             string
	opening, token, closing string
	whole                   string
	// frame, if set, encodes a part of the stream once it is filled in.
	frame func(string) string
}

const eventStream = "text/event-stream"

// events frames each document as a server-sent event, named by its type if it has one.
func events(documents ...string) string {
	var b strings.Builder
	for _, document := range documents {
		if name := gjson.Get(document, "type").Str; name != "" {
			b.WriteString("event: " + name + "\n")
		}
		b.WriteString("data: " + document + "\n\n")
	}
	return b.String()
}

var scripts = map[modelapi.API]script{
	modelapi.OpenAIChat:      chat(),
	modelapi.OpenAIResponses: responses,
	modelapi.Anthropic:       anthropic,
	modelapi.Gemini:          gemini("", ""),
	modelapi.Interactions:    interactions,
	modelapi.Bedrock:         converse,
	modelapi.Ollama:          ollama(`"message":{"role":"assistant","content":%}`),
}

var (
	chatWithUsage  = chat(chatChunk + `"choices":[],` + chatUsage + `}`)
	codeAssist     = gemini(`{"response":`, "}")
	ollamaGenerate = ollama(`"response":%`)
	geminiArray    = script{
		contentType: "application/json",
		opening:     "[",
		token:       geminiToken + ",\r\n",
		closing:     geminiLast(`""`) + "]",
		whole:       geminiLast("$TEXT"),
	}
)

const (
	chatChunk = `{"id":"chatcmpl-mock","object":"chat.completion.chunk","created":1,"model":$MODEL,`
	chatUsage = `"usage":{"prompt_tokens":$IN,"completion_tokens":$OUT,"total_tokens":$TOTAL}`
)

func chat(usage ...string) script {
	chunk := func(delta, finishReason string) string {
		return events(chatChunk + `"choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finishReason + `}]}`)
	}
	return script{
		contentType: eventStream,
		opening:     chunk(`{"role":"assistant","content":""}`, "null"),
		token:       chunk(`{"content":$WORD}`, "null"),
		closing:     chunk(`{}`, `"stop"`) + events(usage...) + events("[DONE]"),
		whole: `{"id":"chatcmpl-mock","object":"chat.completion","created":1,"model":$MODEL,"choices":[{"index":0,` +
			`"message":{"role":"assistant","content":$TEXT},"finish_reason":"stop"}],` + chatUsage + `}`,
	}
}

const (
	responseHead  = `{"id":"resp_mock","object":"response","created_at":1,"model":$MODEL,`
	responseItem  = `{"id":"msg_mock","type":"message","role":"assistant",`
	responsePlace = `"item_id":"msg_mock","output_index":0,"content_index":0,`
	responseWhole = responseHead + `"status":"completed","output":[` + responseItem +
		`"status":"completed","content":[{"type":"output_text","text":$TEXT,"annotations":[]}]}],` +
		`"usage":{"input_tokens":$IN,"output_tokens":$OUT,"total_tokens":$TOTAL}}`
)

var responses = script{
	contentType: eventStream,
	opening: events(
		`{"type":"response.created","response":`+responseHead+`"status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.added","output_index":0,"item":`+responseItem+`"status":"in_progress","content":[]}}`,
		`{"type":"response.content_part.added",`+responsePlace+`"part":{"type":"output_text","text":"","annotations":[]}}`),
	token:   events(`{"type":"response.output_text.delta",` + responsePlace + `"delta":$WORD}`),
	closing: events(`{"type":"response.completed","response":` + responseWhole + `}`),
	whole:   responseWhole,
}

const messageHead = `{"id":"msg_mock","type":"message","role":"assistant","model":$MODEL,`

var anthropic = script{
	contentType: eventStream,
	opening: events(
		`{"type":"message_start","message":`+messageHead+`"content":[],"usage":{"input_tokens":$IN,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"ping"}`),
	token: events(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":$WORD}}`),
	closing: events(
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":$OUT}}`,
		`{"type":"message_stop"}`),
	whole: messageHead + `"content":[{"type":"text","text":$TEXT}],"stop_reason":"end_turn",` +
		`"usage":{"input_tokens":$IN,"output_tokens":$OUT}}`,
}

const geminiToken = `{"candidates":[{"content":{"role":"model","parts":[{"text":$WORD}]}}],"modelVersion":$MODEL}`

// gemini takes what goes before and after each document.
func gemini(before, after string) script {
	return script{
		contentType: eventStream,
		token:       events(before + geminiToken + after),
		closing:     events(before + geminiLast(`""`) + after),
		whole:       before + geminiLast("$TEXT") + after,
	}
}

func geminiLast(text string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[{"text":` + text + `}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":$IN,"candidatesTokenCount":$OUT,"totalTokenCount":$TOTAL},"modelVersion":$MODEL}`
}

const (
	interactionHead = `{"id":"interaction_mock","model":$MODEL,`
	interactionEnd  = `"status":"completed",` +
		`"usage":{"total_input_tokens":$IN,"total_output_tokens":$OUT,"total_tokens":$TOTAL}}`
)

var interactions = script{
	contentType: eventStream,
	opening: events(
		`{"event_type":"interaction.created","interaction":`+interactionHead+`"status":"in_progress"}}`,
		`{"event_type":"step.start","index":0,"step":{"type":"model_output"}}`),
	token: events(`{"event_type":"step.delta","index":0,"delta":{"type":"text","text":$WORD}}`),
	closing: events(
		`{"event_type":"step.stop","index":0}`,
		`{"event_type":"interaction.completed","interaction":`+interactionHead+interactionEnd+`}`),
	whole: interactionHead + `"steps":[{"type":"model_output","content":[{"type":"text","text":$TEXT}]}],` +
		interactionEnd,
}

// ollama takes the field that holds the text, with % in the text's place.
func ollama(field string) script {
	line := func(text, rest string) string {
		return `{"model":$MODEL,` + strings.Replace(field, "%", text, 1) + `,` + rest + "}\n"
	}
	const done = `"done":true,"done_reason":"stop","prompt_eval_count":$IN,"eval_count":$OUT`
	return script{
		contentType: "application/x-ndjson",
		token:       line("$WORD", `"done":false`),
		closing:     line(`""`, done),
		whole:       line("$TEXT", done),
	}
}
