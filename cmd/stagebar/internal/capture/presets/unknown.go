package presets

import (
	"errors"
	"os"
	"slices"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// unknown is any other command. It may take its base URL from anywhere, so a variable
// that is not set says nothing of its server.
var unknown = Agent{Title: "the command", BaseURLs: usualBaseURLs, Client: CurlLike}

// usualVariables are where the providers' SDKs, and LiteLLM and LangChain, look for a base URL.
var usualVariables = []string{
	"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL",
	"OPENAI_BASE_URL", "OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT",
	"GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE",
	"GROQ_BASE_URL", "OLLAMA_HOST", "OLLAMA_API_BASE",
}

func usualBaseURLs(p *Preset) error {
	var errs []error
	for _, name := range usualVariables {
		errs = append(errs, p.ProxyVariable(name, os.Getenv(name)))
	}
	return errors.Join(errs...)
}

// BaseURLVariable returns the first of the usual variables that is set, or "".
func BaseURLVariable() string {
	if at := slices.IndexFunc(usualVariables, func(name string) bool { return os.Getenv(name) != "" }); at >= 0 {
		return usualVariables[at]
	}
	return ""
}

// prepareFor turns on the telemetry of the agents that the command may have built in. It does
// not where the user has a collector, since that gets the command's spans uncleaned.
func (p *Preset) prepareFor(agents []Agent) {
	hasCollector := func(signal otlpenv.Signal) bool { return signal.Get("ENDPOINT") != "" }
	if slices.ContainsFunc([]otlpenv.Signal{otlpenv.Traces, otlpenv.Metrics, otlpenv.Logs}, hasCollector) {
		return
	}
	for _, agent := range agents {
		inner := &Preset{}
		if !agent.Embedded || agent.Telemetry(inner) != nil {
			continue
		}
		for _, s := range inner.settings {
			s.inCase = true
			p.settings = append(p.settings, s)
		}
	}
}
