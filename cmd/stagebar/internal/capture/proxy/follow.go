package proxy

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// Following returns a transport that sends each key to the server that it came with.
//
// An agent may read its settings again while it runs. If the user switches provider, it
// takes the new key, but keeps the proxy's URL, which we pinned above those settings. So
// a key that has not been seen before goes to the server that the settings name now.
func (r Route) Following(next http.RoundTripper) http.RoundTripper {
	if r.Current == nil {
		return next
	}
	return &follower{route: r, next: next, servers: map[keyDigest]*url.URL{}}
}

type keyDigest [sha256.Size]byte

type follower struct {
	route Route
	next  http.RoundTripper

	mu      sync.Mutex
	servers map[keyDigest]*url.URL
}

func (f *follower) RoundTrip(req *http.Request) (*http.Response, error) {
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

func (f *follower) serverFor(header http.Header) (*url.URL, error) {
	bearer, apiKey := strings.TrimPrefix(header.Get("Authorization"), "Bearer "), header.Get("X-Api-Key")
	digest := keyDigest(sha256.Sum256([]byte(bearer + "\n" + apiKey)))
	f.mu.Lock()
	defer f.mu.Unlock()
	if server := f.servers[digest]; server != nil {
		return server, nil
	}
	server, err := f.route.Current(bearer, apiKey)
	if err == nil {
		f.servers[digest] = server
	}
	return server, err
}
