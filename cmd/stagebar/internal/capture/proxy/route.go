package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
)

// Route is a base URL of ours, and the server that the command is to reach through it.
type Route struct {
	// Variable is to hold that URL. A route has either this or Listen, a fixed HOST:PORT on loopback.
	Variable, Listen string
	Upstream         *url.URL
	// Current is for an agent that may switch its server while it runs. It returns the
	// server that a request's keys are for. See [Follower].
	Current func(keys ...string) (*url.URL, error)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// ErrNoRoute is the error for a text that has neither of the forms of a route.
var ErrNoRoute = errors.New("--proxy takes auto, https, https://HOST, HOST:PORT=URL or VAR=URL, " +
	"such as OPENAI_BASE_URL=https://api.openai.com/v1")

// Parse reads VAR=URL or HOST:PORT=URL. Its error does not quote the URL, which may hold a key.
func Parse(text string) (Route, error) {
	name, address, _ := strings.Cut(text, "=")
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Route{}, ErrNoRoute
	}
	if variableName.MatchString(name) {
		return Route{Variable: name, Upstream: u}, nil
	}
	host, portText, err := net.SplitHostPort(name)
	if err != nil {
		return Route{}, ErrNoRoute
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return Route{}, errors.New("the PORT of --proxy HOST:PORT=URL must be a number from 1 to 65535")
	}
	if !loopback.Is(&url.URL{Host: name}) {
		return Route{}, fmt.Errorf("--proxy listens only on loopback, and %.60q is not: use %s:%d",
			host, loopback.Address, port)
	}
	listen := withoutLocalhost(name)
	if withoutLocalhost(addressOf(u)) == listen {
		return Route{}, fmt.Errorf("--proxy %s would send to itself: the URL is that of the model's own server", name)
	}
	return Route{Listen: listen, Upstream: u}, nil
}

// withoutLocalhost spells that name as an address, since a name server could give any other.
func withoutLocalhost(address string) string {
	return strings.Replace(strings.ToLower(address), "localhost:", loopback.Address+":", 1)
}

// Value returns what the command is given: the upstream's URL, with our address in it.
func (r Route) Value(address string) string {
	u := *r.Upstream
	u.Scheme, u.Host = "http", address
	return u.String()
}
