package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/names"
)

// Proxy is a variable of the child, and the server that it is to reach through us.
type Proxy struct {
	Variable string
	Upstream *url.URL
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// ParseProxy reads VAR=URL.
func ParseProxy(text string) (Proxy, error) {
	name, address, _ := strings.Cut(text, "=")
	u, err := url.Parse(address)
	if err != nil || !variableName.MatchString(name) || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Proxy{}, errors.New("--proxy takes VAR=URL, such as OPENAI_BASE_URL=https://api.openai.com/v1")
	}
	return Proxy{name, u}, nil
}

// value returns what the child is given: the upstream's URL, with our address in it.
func (p Proxy) value(address string) string {
	u := *p.Upstream
	u.Scheme, u.Host = "http", address
	return u.String()
}

// handler relays every request to the one upstream, and each chunk of the reply at once.
func (p Proxy) handler(transport http.RoundTripper) http.Handler {
	relay := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		ErrorLog: log.New(io.Discard, "", 0), // Its lines can quote a URL, and the terminal is the child's.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = p.Upstream.Scheme, p.Upstream.Host, ""
			// ReverseProxy has taken these out.
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := r.In.Header[name]; ok {
					r.Out.Header[name] = values
				}
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("stagebar cannot reach %s: %s", p.Upstream.Host, errtype.Of(err)), http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			http.Error(w, "this is no forward proxy: it serves "+p.Upstream.Host+" alone", http.StatusForbidden)
			return
		}
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 is so already.
		w.Header()["Content-Type"] = nil                     // If the upstream gives none, none is guessed.
		relay.ServeHTTP(w, r)
	})
}

// markProxied tells the timeline that the agent may have its own span of the same call.
type markProxied struct{}

func (markProxied) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if span.Name() == names.Wire.String() {
		span.SetAttributes(names.ProxiedKey.Bool(true))
	}
}
func (markProxied) OnEnd(sdktrace.ReadOnlySpan)      {}
func (markProxied) Shutdown(context.Context) error   { return nil }
func (markProxied) ForceFlush(context.Context) error { return nil }
