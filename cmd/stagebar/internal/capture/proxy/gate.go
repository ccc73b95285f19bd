package proxy

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/stagebar/stagebar/internal/instrument/errtype"
)

// gateUser is the user's name in a gate's URL. Only the password is secret.
const gateUser = "stagebar"

// Gate is the proxy that HTTPS_PROXY names. It admits only clients that have its credential.
// It gives a [Reader] the connections that it wants, and tunnels every other.
type Gate struct {
	Credential string
	Upstream   *Upstream
	Tunnels    *Tunnels
	// Reader is nil if nothing is read.
	Reader *Reader
	// Barred are never tunnelled to, as a replay must not turn into a paid run.
	Barred Hosts
	// Passed, if set, is told the HOST:PORT of each connection or request that is not read, and how much the client sent.
	Passed func(address string, sent int64)
}

// URL returns the value of HTTPS_PROXY, for a gate that listens at address.
func (g *Gate) URL(address string) string {
	return (&url.URL{Scheme: "http", User: url.UserPassword(gateUser, g.Credential), Host: address}).String()
}

// Server returns the gate's server. It needs no guard against web pages, which lack the credential.
func (g *Gate) Server() *http.Server { return &http.Server{Handler: g, ErrorLog: silent} }

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !g.admits(r):
		// git and others send their credential only when they are asked for it.
		w.Header().Set("Proxy-Authenticate", `Basic realm="stagebar"`)
		http.Error(w, "this proxy serves only the command of one stagebar run", http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		g.connect(w, r)
	case r.URL.Scheme == "http", r.URL.Scheme == "https":
		g.forward(w, r)
	default:
		http.Error(w, "this is a forward proxy, for HTTPS_PROXY", http.StatusBadRequest)
	}
}

func (g *Gate) admits(r *http.Request) bool {
	asked := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, password, ok := asked.BasicAuth()
	return ok && subtle.ConstantTimeCompare([]byte(password), []byte(g.Credential)) == 1
}

// forward relays a request that came with its whole URL. Some clients use HTTPS_PROXY for plain
// HTTP too, and a few leave even TLS to their proxy.
func (g *Gate) forward(w http.ResponseWriter, r *http.Request) {
	address := addressOf(r.URL)
	if server := g.Reader.serverAt(address); server != nil && r.URL.Scheme == "https" {
		server.ServeHTTP(w, r)
	} else if g.mayPass(w, address) {
		g.passed(address, max(r.ContentLength, 0))
		(&exchange{upstream: r.URL, keepsHost: true}).relay(w, withVersion(r), g.Upstream)
	}
}

func (g *Gate) mayPass(w http.ResponseWriter, address string) bool {
	if _, barred := g.Barred.Find(address); barred {
		http.Error(w, "stagebar sends nothing to a model's host in a replay", http.StatusForbidden)
		return false
	}
	return true
}

func (g *Gate) passed(address string, sent int64) {
	if g.Passed != nil {
		g.Passed(address, sent)
	}
}

func (g *Gate) connect(w http.ResponseWriter, r *http.Request) {
	address := r.URL.Host
	if server := g.Reader.serverAt(address); server != nil {
		config, err := server.admit(r.Context())
		if err != nil {
			cannotReach(w, address, err)
			return
		}
		if config != nil {
			if client, early, err := takeOver(w); err == nil {
				server.read(client, early, config)
			}
			return
		}
	}
	if g.mayPass(w, address) {
		g.tunnel(w, r)
	}
}

func (g *Gate) tunnel(w http.ResponseWriter, r *http.Request) {
	address := r.URL.Host
	server, err := g.Upstream.dial(r.Context(), address)
	if err != nil {
		g.passed(address, 0)
		cannotReach(w, address, err)
		return
	}
	client, early, err := takeOver(w)
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = server.Write(early) // If the server has gone, the tunnel finds that too.
	g.Tunnels.join(client, server, func(sent int64) { g.passed(address, sent) })
}

// takeOver grants a CONNECT. It returns the connection, and what the client has sent on it without waiting.
func takeOver(w http.ResponseWriter) (client net.Conn, early []byte, err error) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, nil, err
	}
	early, _ = buffered.Peek(buffered.Reader.Buffered()) // They are there.
	if _, err := client.Write([]byte("HTTP/1.1 200 Connection established\r\n\r\n")); err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	return client, early, nil
}

func cannotReach(w http.ResponseWriter, address string, err error) {
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[refusal](err); ok && refused.status >= http.StatusMultipleChoices {
		status = refused.status
	}
	http.Error(w, fmt.Sprintf("stagebar cannot reach %s: %s", address, causeOf(err)), status)
}

func causeOf(err error) string {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.Error()
	}
	return errtype.Of(err)
}
