package profile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// issuer is a provider whose key people keep in a well-known variable.
type issuer struct {
	api          modelapi.API
	keyVariables []string
	host         string
	// baseVariable sends the provider's SDK, and so its key, to another server.
	baseVariable string
}

var issuers = []issuer{
	{modelapi.OpenAIChat, []string{"OPENAI_API_KEY"}, "api.openai.com", "OPENAI_BASE_URL"},
	{modelapi.Anthropic, []string{"ANTHROPIC_API_KEY"}, "api.anthropic.com", "ANTHROPIC_BASE_URL"},
	{
		modelapi.Gemini, []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		"generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL",
	},
	{modelapi.Ollama, []string{"OLLAMA_API_KEY"}, "ollama.com", "OLLAMA_HOST"},
}

// ChooseKey decides which variable's key goes to the endpoint: the one that the user has
// named, or else the one that is known to be for that server. There may be none.
func (e *Endpoint) ChooseKey(named string) error {
	e.keyVariable = cmp.Or(named, e.ownKeyVariable())
	switch {
	case named != "" && e.key() == "":
		return errors.New("--key-env takes the name of a variable that holds the key, and that one is not set")
	case e.key() != "" && e.url.Scheme != "https" && !loopback.Is(e.url):
		return fmt.Errorf("the key in %s would cross the network in the clear; give an https URL", e.keyVariable)
	}
	return nil
}

// ownKeyVariable returns the variable whose key a provider's SDK would send to this server.
// Where one gateway serves several providers, the format decides.
func (e *Endpoint) ownKeyVariable() (variable string) {
	for _, i := range issuers {
		server, err := url.Parse(cmp.Or(os.Getenv(i.baseVariable), "https://"+i.host))
		isOwn := err == nil && server.Scheme == e.url.Scheme && strings.EqualFold(server.Host, e.url.Host)
		set := slices.IndexFunc(i.keyVariables, func(name string) bool { return os.Getenv(name) != "" })
		if isOwn && set >= 0 && (variable == "" || i.api == e.route.API) {
			variable = i.keyVariables[set]
		}
	}
	return variable
}

func (e *Endpoint) key() string { return strings.TrimSpace(os.Getenv(e.keyVariable)) }

// keyAdvice ends a sentence about a refused key.
func (e *Endpoint) keyAdvice() string {
	if e.keyVariable == "" {
		return "; no key was sent: name the variable that holds this server's with --key-env"
	}
	return "; check the key in " + e.keyVariable
}
