package proxy

import (
	"context"
	"crypto/x509"
	"net/http"
	"net/url"
	"sync"
)

// Upstream is the network behind all of a run's proxies.
type Upstream struct {
	forward func(*url.URL) (*url.URL, error)
	roots   func() *x509.CertPool
	// byRoute serves a [Route], whose client speaks plain HTTP/1 only because we asked it to. The others
	// serve a [Gate], whose client has chosen its version of HTTP and checks certificates itself.
	byRoute, http1, http2 func() *http.Transport

	mu   sync.Mutex
	made []*http.Transport // those of the three that a request has needed
}

// NewUpstream reads no file until it is used.
func NewUpstream(network Network) *Upstream {
	u := &Upstream{forward: network.Forward.ProxyFunc(), roots: sync.OnceValue(network.roots)}
	transport := func(unverified, http2 bool) func() *http.Transport {
		return sync.OnceValue(func() *http.Transport {
			t := NewTransport(Network{Forward: network.Forward, Unverified: unverified})
			t.TLSClientConfig.RootCAs, t.Protocols = u.roots(), new(http.Protocols)
			t.Protocols.SetHTTP1(true)
			t.Protocols.SetHTTP2(http2)
			u.mu.Lock()
			defer u.mu.Unlock()
			u.made = append(u.made, t)
			return t
		})
	}
	u.byRoute, u.http1, u.http2 = transport(network.Unverified, true), transport(false, false), transport(false, true)
	return u
}

// Prepare reads the authorities' certificates, which takes some 50 ms that would else be the first call's.
func (u *Upstream) Prepare() {
	if u.roots() == nil {
		_, _ = x509.SystemCertPool() // Go keeps it. If it fails, so will the first handshake, and say why.
	}
}

// versionKey holds the major version of HTTP in which a request came through a gate.
type versionKey struct{}

func withVersion(r *http.Request) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), versionKey{}, r.ProtoMajor))
}

// RoundTrip sends a request as it is.
func (u *Upstream) RoundTrip(req *http.Request) (*http.Response, error) {
	switch req.Context().Value(versionKey{}) {
	case nil:
		return u.byRoute().RoundTrip(req)
	case 1:
		return u.http1().RoundTrip(req)
	default:
		return u.http2().RoundTrip(req)
	}
}

// CloseIdleConnections closes those that no request is using.
func (u *Upstream) CloseIdleConnections() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, transport := range u.made {
		transport.CloseIdleConnections()
	}
}
