package presets

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Variables are those that an agent's own files add to its environment.
type Variables map[string]string

// Get returns a variable from the environment, or else from the files.
func (v Variables) Get(name string) string {
	if value, set := os.LookupEnv(name); set {
		return value
	}
	return v[name]
}

// CheckForwardProxy fails if the agent's files name an HTTP proxy. Ours would not go
// through it, and the agent might send it the plain requests that are meant for ours.
func (v Variables) CheckForwardProxy() error {
	for name, value := range v {
		if slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name)) && value != "" {
			return fmt.Errorf("its own files set %s", name)
		}
	}
	return nil
}

// IsTrue reports whether a variable's value turns something on.
func IsTrue(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

// The variables of the two providers that several agents use.
const (
	AnthropicVariable = "ANTHROPIC_BASE_URL"
	OpenAIVariable    = "OPENAI_BASE_URL"
)
