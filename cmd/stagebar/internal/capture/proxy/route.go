package proxy

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Route is a variable of the command, and the server that it is to reach through us.
type Route struct {
	Variable string
	Upstream *url.URL
	// Current is for an agent that may switch its server while it runs. It returns the
	// server that a request's keys are for. See [Route.Following].
	Current func(keys ...string) (*url.URL, error)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Parse reads VAR=URL. Its error does not quote the text, which may hold a key.
func Parse(text string) (Route, error) {
	name, address, _ := strings.Cut(text, "=")
	u, err := url.Parse(address)
	if err != nil || !variableName.MatchString(name) || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Route{}, errors.New("--proxy takes VAR=URL, such as OPENAI_BASE_URL=https://api.openai.com/v1")
	}
	return Route{Variable: name, Upstream: u}, nil
}

// Value returns what the command is given: the upstream's URL, with our address in it.
func (r Route) Value(address string) string {
	u := *r.Upstream
	u.Scheme, u.Host = "http", address
	return u.String()
}
