package modelapi

import (
	"net/url"
	"strings"
)

// API is a provider's request and reply format.
type API string

// The formats.
const (
	OpenAIChat      API = "openai"
	OpenAIResponses API = "responses"
	Anthropic       API = "anthropic"
	Gemini          API = "gemini"
	Ollama          API = "ollama"
)

// Route is what a request's URL says about it.
type Route struct {
	API       API    // empty if the path is not known to be a model's
	Operation string // for gen_ai.operation.name
	Model     string // where the path names it
}

// The values of gen_ai.operation.name.
const (
	opChat       = "chat"
	opComplete   = "text_completion"
	opGenerate   = "generate_content"
	opEmbeddings = "embeddings"
)

var routes = []struct {
	suffix    string
	api       API
	operation string
}{
	{"/chat/completions", OpenAIChat, opChat},
	{"/v1/completions", OpenAIChat, opComplete},
	{"/api/embeddings", Ollama, opEmbeddings},
	{"/embeddings", OpenAIChat, opEmbeddings},
	{"/v1/responses", OpenAIResponses, opChat},
	{"/openai/responses", OpenAIResponses, opChat},
	{"/codex/responses", OpenAIResponses, opChat},
	{"/v1/messages", Anthropic, opChat},
	{":generateContent", Gemini, opGenerate},
	{":streamGenerateContent", Gemini, opGenerate},
	{":embedContent", Gemini, opEmbeddings},
	{":batchEmbedContents", Gemini, opEmbeddings},
	{"/api/chat", Ollama, opChat},
	{"/api/generate", Ollama, opComplete},
	{"/api/embed", Ollama, opEmbeddings},
}

// RouteOf returns the route of a POST to path.
func RouteOf(path string) Route {
	path = strings.TrimSuffix(path, "/")
	for _, known := range routes {
		if rest, ok := strings.CutSuffix(path, known.suffix); ok {
			route := Route{API: known.api, Operation: known.operation}
			if known.api == Gemini {
				_, route.Model, _ = strings.Cut(rest, "/models/")
			}
			return route
		}
	}
	return Route{}
}

// Operation returns the usual gen_ai.operation.name of the format.
func (api API) Operation() string {
	if api == Gemini {
		return opGenerate
	}
	return opChat
}

var providersByHost = []struct{ suffix, provider string }{
	{".azure.com", "azure.ai.openai"},
	{"aiplatform.googleapis.com", "gcp.vertex_ai"},
	{"generativelanguage.googleapis.com", "gcp.gemini"},
	{".anthropic.com", "anthropic"},
	{".deepseek.com", "deepseek"},
	{".groq.com", "groq"},
	{".mistral.ai", "mistral_ai"},
	{".perplexity.ai", "perplexity"},
	{".x.ai", "x_ai"},
}

// Provider returns gen_ai.provider.name: by the host if it is known, and
// otherwise the maker of the format.
func (api API) Provider(u *url.URL) string {
	for _, known := range providersByHost {
		if strings.HasSuffix(u.Hostname(), known.suffix) {
			return known.provider
		}
	}
	switch api {
	case Gemini:
		return "gcp.gemini"
	case OpenAIResponses:
		return string(OpenAIChat)
	default:
		return string(api)
	}
}
