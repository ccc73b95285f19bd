package gemini

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/cmdline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/conffile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

func proxyBaseURL(p *presets.Preset) error {
	setups, err := readSetups(p.Args)
	if err != nil {
		return err
	}
	var name, upstream string
	for i, s := range setups {
		byVariable := !slices.Contains([]string{"", "0", "false"}, s.env.Get("GEMINI_SANDBOX"))
		byFlag := cmdline.Find(p.Args, "-s", "--sandbox") != ""
		if byVariable || byFlag || bool(s.Tools.Sandbox) {
			return errors.New("it runs in a sandbox, which may not reach this machine's loopback")
		}
		nextName, nextUpstream, err := s.baseURL()
		if i > 0 && (nextName != name || nextUpstream != upstream) {
			return errors.New("its server depends on whether it trusts this folder, and so reads .env and .gemini here")
		}
		if err := cmp.Or(err, s.env.CheckForwardProxy()); err != nil {
			return err
		}
		name, upstream = nextName, nextUpstream
	}
	if setups[0].env.Get(name) == "" {
		if err := conffile.CheckDotenvs(name); err != nil {
			return err
		}
	}
	return p.ProxyVariable(name, upstream)
}

// baseURL returns the variable that Gemini CLI reads for its kind of login, and the server.
func (s setup) baseURL() (name, upstream string, err error) {
	const geminiVariable = "GOOGLE_GEMINI_BASE_URL"
	login := s.Security.Auth.SelectedType
	switch {
	case login != "":
	case s.env.Get("GOOGLE_GENAI_USE_GCA") == "true":
		login = "oauth-personal"
	case s.env.Get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		login = "vertex-ai"
	case s.env.Get(geminiVariable) != "":
		login = "gateway"
	default:
		return "", "", fmt.Errorf("no login is chosen in its settings, and setting %s would choose one", geminiVariable)
	}

	switch login {
	case "gemini-api-key", "gateway":
		// With this, its SDK speaks to Vertex AI whatever the login.
		if s.env.Get("GOOGLE_GENAI_USE_VERTEXAI") == "true" && s.env.Get(geminiVariable) == "" {
			return "", "", errors.New("GOOGLE_GENAI_USE_VERTEXAI and its chosen login disagree")
		}
		name, upstream = geminiVariable, "https://generativelanguage.googleapis.com"
	case "oauth-personal", "compute-default-credentials", "cloud-shell":
		name, upstream = "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"
	case "vertex-ai":
		name = "GOOGLE_VERTEX_BASE_URL"
		if s.env.Get(name) == "" {
			return "", "", fmt.Errorf("with Vertex AI the server depends on the region; set %s to yours", name)
		}
	default:
		return "", "", fmt.Errorf("the kind of login %.40q is not known", login)
	}
	return name, cmp.Or(s.env.Get(name), upstream), nil
}
