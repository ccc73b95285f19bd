package profile

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const (
	task = "Here is a code base. Make one small improvement to it, and answer with a unified diff and nothing else.\n\n"
	// maxReply, in tokens, bounds the cost of a pass.
	maxReply = 1024
)

// The two names of that cap in OpenAI's chat format. OpenAI's newer models refuse
// the old one. Of the servers that imitate it, Mistral refuses the new one and
// Ollama passes over it, and all read the old.
const (
	oldCapField = "max_tokens"
	newCapField = "max_completion_tokens"
)

// chatFields is how one server wants OpenAI's chat format.
type chatFields struct {
	cap       string
	asksUsage bool // with stream_options, which some servers refuse
}

func chatFieldsOf(host string) chatFields {
	if strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".azure.com") {
		return chatFields{newCapField, true}
	}
	return chatFields{oldCapField, true}
}

// adapt changes the form of the request when a server has refused one of its fields, and returns
// that field. The host does not always tell the form: a gateway in front of OpenAI wants OpenAI's.
// Each field changes once at most, so the retries end.
func (e *Endpoint) adapt(status int, refusal []byte) (field string) {
	if e.route.API != modelapi.OpenAIChat || status != http.StatusBadRequest && status != http.StatusUnprocessableEntity {
		return ""
	}
	mentions := func(word string) bool { return bytes.Contains(refusal, []byte(word)) }
	switch {
	// vLLM names both fields where the prompt is too long for the context.
	case e.chat.cap == oldCapField && mentions(newCapField) && mentions(oldCapField) && !mentions("context"):
		e.chat.cap = newCapField
		return oldCapField
	case e.chat.asksUsage && mentions("stream_options"):
		e.chat.asksUsage = false
		return "stream_options"
	}
	return ""
}

func (e *Endpoint) newRequest(ctx context.Context, prompt string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(e.body(prompt)))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	keyHeader, keyScheme := "Authorization", "Bearer "
	switch e.route.API {
	case modelapi.Anthropic:
		req.Header.Set("Anthropic-Version", "2023-06-01")
		keyHeader, keyScheme = "X-Api-Key", ""
	case modelapi.Gemini:
		keyHeader, keyScheme = "X-Goog-Api-Key", ""
	}
	if key := e.key(); key != "" {
		req.Header.Set(keyHeader, keyScheme+key)
	}
	return req, nil
}

func (e *Endpoint) body(prompt string) []byte {
	// Marshalling a string cannot fail.
	model, _ := json.Marshal(e.model)
	text, _ := json.Marshal(task + prompt)
	const chat = `{"model":%s,"stream":true,"messages":[{"role":"user","content":%s}]`
	switch e.route.API {
	case modelapi.OpenAIResponses:
		const responses = `{"model":%s,"stream":true,"store":false,"input":%s,"max_output_tokens":%d}`
		return fmt.Appendf(nil, responses, model, text, maxReply)
	case modelapi.Anthropic:
		return fmt.Appendf(nil, chat+`,"max_tokens":%d}`, model, text, maxReply)
	case modelapi.Gemini:
		const gemini = `{"contents":[{"role":"user","parts":[{"text":%s}]}],"generationConfig":{"maxOutputTokens":%d}}`
		return fmt.Appendf(nil, gemini, text, maxReply)
	case modelapi.Ollama:
		opening := chat
		if strings.HasSuffix(e.url.Path, "/generate") {
			opening = `{"model":%s,"prompt":%s`
		}
		// Ollama is to refuse a prompt that is longer than its context, and not cut it.
		return fmt.Appendf(nil, opening+`,"truncate":false,"options":{"num_predict":%d}}`, model, text, maxReply)
	default:
		usage := ""
		if e.chat.asksUsage {
			usage = `,"stream_options":{"include_usage":true}`
		}
		return fmt.Appendf(nil, chat+`%s,%q:%d}`, model, text, usage, e.chat.cap, maxReply)
	}
}
