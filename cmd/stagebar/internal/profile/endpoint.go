package profile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// Endpoint is a live model.
type Endpoint struct {
	url   *url.URL
	model string
	route modelapi.Route
	chat  chatFields
	// keyVariable holds the key that is sent, if one is.
	keyVariable string
}

// ParseEndpoint takes a whole URL, whose path tells the format, or a base URL. The format
// of a base URL is the given one or, if that is empty, is guessed from the URL.
func ParseEndpoint(address, model, format string) (*Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--endpoint is not a URL such as https://api.openai.com/v1")
	}
	e := &Endpoint{url: u, route: modelapi.RouteOf(u.Path), chat: chatFieldsOf(u.Hostname())}
	e.model = cmp.Or(model, e.route.Model)
	if e.model == "" {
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
		// Without this, Gemini streams one JSON array instead of server-sent events.
		query := u.Query()
		query.Set("alt", "sse")
		u.RawQuery = query.Encode()
	}
	return e, nil
}

const ollamaPort = "11434"

func guessAPI(u *url.URL) modelapi.API {
	host, path := u.Hostname(), strings.TrimSuffix(u.Path, "/")
	// Google also serves OpenAI's format, under /openai.
	isGooglesOwn := strings.HasSuffix(host, "googleapis.com") && !strings.Contains(path, "/openai")
	switch {
	case strings.HasSuffix(host, "anthropic.com"):
		return modelapi.Anthropic
	case strings.HasSuffix(path, "/v1beta"), isGooglesOwn:
		return modelapi.Gemini
	case u.Port() == ollamaPort && path == "":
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

// String leaves out what may hold a key: the userinfo, the query, and some of the path.
func (e *Endpoint) String() string {
	// The model is a setting of its own.
	path, _, _ := strings.Cut(e.url.Path, "/models/")
	return e.url.Scheme + "://" + e.url.Host + redact.Path(path)
}
