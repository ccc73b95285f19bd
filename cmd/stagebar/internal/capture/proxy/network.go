package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"

	"golang.org/x/net/http/httpproxy"
)

// Network is how the agent would have reached its server, and so how the proxy must.
// With the zero value it connects directly, and trusts the system's authorities.
type Network struct {
	// Forward names the user's HTTP proxies.
	Forward httpproxy.Config
	// CAFiles hold further authorities, in PEM.
	CAFiles []string
	// Unverified says that the user has told the agent to accept any certificate.
	Unverified bool
}

func (n Network) apply(t *http.Transport) {
	forward := n.Forward.ProxyFunc()
	t.Proxy = func(req *http.Request) (*url.URL, error) { return forward(req.URL) }
	t.TLSClientConfig = &tls.Config{InsecureSkipVerify: n.Unverified, RootCAs: n.roots()}
}

// roots returns nil for the system's alone.
func (n Network) roots() *x509.CertPool {
	if len(n.CAFiles) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, path := range n.CAFiles {
		pem, _ := os.ReadFile(path) // The agent could not have trusted it either.
		roots.AppendCertsFromPEM(pem)
	}
	return roots
}

// Exempts reports whether a client would go to a host past any HTTPS_PROXY: by the user's
// NO_PROXY, or as it is on loopback.
func (n Network) Exempts(h Host) bool {
	anyProxy := httpproxy.Config{HTTPSProxy: "proxy.invalid", NoProxy: n.Forward.NoProxy}
	via, _ := anyProxy.ProxyFunc()(&url.URL{Scheme: "https", Host: h.String()}) // That URL is valid.
	return via == nil
}
