package profile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/stagebar/stagebar/internal/modelapi"
)

const (
	task = "Here is a code base. Make one small improvement to it, and answer with a unified diff and nothing else.\n\n"
	// maxReply, in tokens, bounds the cost of a pass.
	maxReply = 1024
)

// Endpoint is a live model.
type Endpoint struct {
	url   *url.URL
	model string
	route modelapi.Route
}

// ParseEndpoint takes a whole URL, whose path tells the format, or a base URL.
// For that, format decides, and if it is empty the host does.
func ParseEndpoint(address, model, format string) (*Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--endpoint is not a URL such as https://api.openai.com/v1")
	}
	e := &Endpoint{url: u, route: modelapi.RouteOf(u.Path)}
	if e.model = cmp.Or(model, e.route.Model); e.model == "" {
		return nil, errors.New("--endpoint needs --model")
	}
	api := modelapi.API(strings.ToLower(format))
	if e.route.API != "" && api != "" && api != e.route.API {
		return nil, fmt.Errorf("the endpoint's path is of the format %s, and not %s", e.route.API, api)
	}
	if e.route.API == "" {
		if err := e.complete(cmp.Or(api, guessAPI(u))); err != nil {
			return nil, err
		}
	}
	if e.route.Operation != e.route.API.Operation() && !strings.HasSuffix(u.Path, "/api/generate") {
		return nil, errors.New("the endpoint is not one for chat")
	}
	if strings.HasSuffix(u.Path, ":streamGenerateContent") {
		query := u.Query()
		query.Set("alt", "sse")
		u.RawQuery = query.Encode()
	}
	return e, nil
}

func guessAPI(u *url.URL) modelapi.API {
	switch path := strings.TrimSuffix(u.Path, "/"); {
	case strings.HasSuffix(u.Hostname(), "anthropic.com"):
		return modelapi.Anthropic
	case strings.HasSuffix(path, "/v1beta"), strings.HasSuffix(u.Hostname(), "googleapis.com") && !strings.Contains(path, "/openai"):
		return modelapi.Gemini
	case u.Port() == "11434" && path == "":
		return modelapi.Ollama
	}
	return modelapi.OpenAIChat
}

// complete adds the format's path to a base URL.
func (e *Endpoint) complete(api modelapi.API) error {
	base := strings.TrimSuffix(e.url.Path, "/")
	switch api {
	case modelapi.OpenAIChat:
		e.url.Path = cmp.Or(base, "/v1") + "/chat/completions"
	case modelapi.OpenAIResponses:
		e.url.Path = cmp.Or(base, "/v1") + "/responses"
	case modelapi.Anthropic:
		e.url.Path = strings.TrimSuffix(base, "/v1") + "/v1/messages"
	case modelapi.Gemini:
		e.url.Path = cmp.Or(base, "/v1beta") + "/models/" + e.model + ":streamGenerateContent"
	case modelapi.Ollama:
		e.url.Path = strings.TrimSuffix(base, "/api") + "/api/chat"
	default:
		return fmt.Errorf("--format is %q; use openai, responses, anthropic, gemini or ollama", api)
	}
	e.route = modelapi.Route{API: api, Operation: api.Operation()}
	return nil
}

// String leaves out the userinfo and the query.
func (e *Endpoint) String() string {
	// The model is a setting of its own.
	path, _, _ := strings.Cut(e.url.Path, "/models/")
	return e.url.Scheme + "://" + e.url.Host + path
}

// keyVariable returns where the format's key is usually kept.
func (e *Endpoint) keyVariable() string {
	switch e.route.API {
	case modelapi.Anthropic:
		return "ANTHROPIC_API_KEY"
	case modelapi.Gemini:
		if os.Getenv("GEMINI_API_KEY") == "" && os.Getenv("GOOGLE_API_KEY") != "" {
			return "GOOGLE_API_KEY"
		}
		return "GEMINI_API_KEY"
	case modelapi.Ollama:
		return "OLLAMA_API_KEY"
	default:
		return "OPENAI_API_KEY"
	}
}

func (e *Endpoint) newRequest(ctx context.Context, prompt string) (*http.Request, error) {
	// Marshalling a string cannot fail.
	model, _ := json.Marshal(e.model)
	text, _ := json.Marshal(task + prompt)
	const chat = `{"model":%[1]s,"stream":true,"messages":[{"role":"user","content":%[2]s}]`
	header, key := http.Header{"Content-Type": {"application/json"}}, strings.TrimSpace(os.Getenv(e.keyVariable()))
	keyHeader, keyScheme := "Authorization", "Bearer "
	var body []byte
	switch e.route.API {
	case modelapi.OpenAIChat:
		body = fmt.Appendf(nil, chat+`,"stream_options":{"include_usage":true},"max_completion_tokens":%[3]d}`, model, text, maxReply)
	case modelapi.OpenAIResponses:
		body = fmt.Appendf(nil, `{"model":%s,"stream":true,"store":false,"input":%s,"max_output_tokens":%d}`, model, text, maxReply)
	case modelapi.Anthropic:
		body = fmt.Appendf(nil, chat+`,"max_tokens":%[3]d}`, model, text, maxReply)
		header.Set("Anthropic-Version", "2023-06-01")
		keyHeader, keyScheme = "X-Api-Key", ""
	case modelapi.Gemini:
		body = fmt.Appendf(nil, `{"contents":[{"role":"user","parts":[{"text":%s}]}],"generationConfig":{"maxOutputTokens":%d}}`, text, maxReply)
		keyHeader, keyScheme = "X-Goog-Api-Key", ""
	case modelapi.Ollama:
		opening := chat
		if strings.HasSuffix(e.url.Path, "/generate") {
			opening = `{"model":%[1]s,"prompt":%[2]s`
		}
		body = fmt.Appendf(nil, opening+`,"options":{"num_predict":%[3]d}}`, model, text, maxReply)
	}
	if key != "" {
		header.Set(keyHeader, keyScheme+key)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err == nil {
		req.Header = header
	}
	return req, err
}
