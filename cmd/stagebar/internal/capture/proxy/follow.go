package proxy

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// Follower is a transport that sends each key to the server that it came with.
//
// An agent may read its settings again while it runs. If the user switches provider, it
// takes the new key, but keeps the proxy's URL, which we pinned above those settings. So
// a key that has not been seen before goes to the server that the settings name now.
type Follower struct {
	route Route
	next  http.RoundTripper

	mu      sync.Mutex
	servers KeyServers
}

// KeyServers has the URL of a server by the digest of its keys.
type KeyServers map[string]string

// Following returns a follower for a route that has Current. It starts from what is known, which may be nil.
func (r Route) Following(next http.RoundTripper, known KeyServers) *Follower {
	f := &Follower{route: r, next: next, servers: KeyServers{}}
	maps.Copy(f.servers, known)
	return f
}

// Known returns where each key has gone.
func (f *Follower) Known() KeyServers {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.servers)
}

// RoundTrip sends a request to the server of its key.
func (f *Follower) RoundTrip(req *http.Request) (*http.Response, error) {
	server, err := f.serverFor(req.Header)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must.
		}
		return nil, err
	}
	if first := f.route.Upstream; server.String() != first.String() {
		req = req.Clone(req.Context())
		rest := strings.TrimPrefix(req.URL.Path, strings.TrimSuffix(first.Path, "/"))
		req.URL.Scheme, req.URL.Host = server.Scheme, server.Host
		req.URL.Path, req.URL.RawPath = strings.TrimSuffix(server.Path, "/")+rest, ""
	}
	return f.next.RoundTrip(req)
}

func (f *Follower) serverFor(header http.Header) (*url.URL, error) {
	bearer, apiKey := strings.TrimPrefix(header.Get("Authorization"), "Bearer "), header.Get("X-Api-Key")
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(bearer+"\n"+apiKey)))
	f.mu.Lock()
	defer f.mu.Unlock()
	if server := f.servers[digest]; server != "" {
		return url.Parse(server)
	}
	server, err := f.route.Current(bearer, apiKey)
	if err == nil {
		f.servers[digest] = server.String()
	}
	return server, err
}
