package presets

import (
	"errors"
	"os"
)

// unknown is any other command. It may take its base URL from anywhere, so a variable
// that is not set says nothing of its server, and only those that are set are proxied.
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
		if value := os.Getenv(name); value != "" {
			errs = append(errs, p.ProxyVariable(name, value))
		}
	}
	if len(errs) == 0 {
		return errors.New("no usual variable, such as OPENAI_BASE_URL or ANTHROPIC_BASE_URL, is set; " +
			"name its own with --proxy VAR=URL")
	}
	if len(p.Routes) > 0 && errors.Join(errs...) != nil {
		p.Warnings = append(p.Warnings, "--proxy auto passes over a variable: "+errors.Join(errs...).Error())
		return nil
	}
	return errors.Join(errs...)
}
