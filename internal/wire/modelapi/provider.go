package modelapi

import (
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// providers is every format. Where several know a path or an event, the first one reads it.
var providers = []*provider{
	&responses,
	&anthropic,
	&ollama,
	&chat,
	&gemini,
	&interactions,
	&bedrock,
}

// API names a provider's request and reply format.
type API string

// provider is all that is known about one format.
type provider struct {
	api    API
	maker  string  // gen_ai.provider.name, unless the host says more
	routes []route // the first has the format's usual operation

	// request lists the items of a request's prompt.
	request func(q *Request, body jsonscan.Value)

	// knows reports whether an event of a reply is in this format, and reply reads one.
	knows func(event gjson.Result) bool
	reply func(r *Reader, event gjson.Result)
	// skim tells the events that only carry more output, and need not be read.
	skim skimmer
	// passedOver, if set, is shown those events unparsed.
	passedOver func(r *Reader, event []byte)
}

// route is a path to which a model's requests are posted.
type route struct {
	suffix    string
	operation string
	// modelAfter, if set, must be in the path, and the model's name follows it.
	modelAfter string
	modelHas   string // if set, it must be in that name
}

// The values of gen_ai.operation.name.
const (
	opChat       = "chat"
	opComplete   = "text_completion"
	opGenerate   = "generate_content"
	opEmbeddings = "embeddings"
)

// Route is what a request's URL says about it.
type Route struct {
	API       API    // empty if the path is not known to be a model's
	Operation string // for gen_ai.operation.name
	Model     string // where the path names it
}

// Embeds reports whether the model turns text into numbers, and so holds no conversation.
func (r Route) Embeds() bool { return r.Operation == opEmbeddings }

// RouteOf returns the route of a POST to path.
func RouteOf(path string) Route {
	path = strings.TrimSuffix(path, "/")
	for _, p := range providers {
		for _, known := range p.routes {
			rest, ok := strings.CutSuffix(path, known.suffix)
			var model string
			if ok && known.modelAfter != "" {
				_, model, ok = strings.Cut(rest, known.modelAfter)
			}
			if ok && strings.Contains(model, known.modelHas) && model != vertexTokenCounter {
				return Route{p.api, known.operation, model}
			}
		}
	}
	return Route{}
}

func (api API) provider() *provider {
	for _, p := range providers {
		if p.api == api {
			return p
		}
	}
	return nil
}

// Operation returns the usual gen_ai.operation.name of the format.
func (api API) Operation() string {
	if p := api.provider(); p != nil {
		return p.routes[0].operation
	}
	return opChat
}

var providersByHost = []struct{ suffix, provider string }{
	{".azure.com", "azure.ai.openai"},
	{"aiplatform.googleapis.com", "gcp.vertex_ai"},
	{"generativelanguage.googleapis.com", "gcp.gemini"},
	{anthropicHosts, "anthropic"},
	{".deepseek.com", "deepseek"},
	{".groq.com", "groq"},
	{".mistral.ai", "mistral_ai"},
	{".perplexity.ai", "perplexity"},
	{".x.ai", "x_ai"},
}

// Provider returns gen_ai.provider.name: by the host if it is known, and
// otherwise the maker of the format.
func (api API) Provider(u *url.URL) string {
	host := u.Hostname()
	if strings.HasPrefix(host, "bedrock") {
		return bedrock.maker
	}
	for _, known := range providersByHost {
		if strings.HasSuffix(host, known.suffix) {
			return known.provider
		}
	}
	if p := api.provider(); p != nil {
		return p.maker
	}
	return string(api)
}
