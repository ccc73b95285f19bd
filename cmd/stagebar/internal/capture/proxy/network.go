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
	t.TLSClientConfig = &tls.Config{InsecureSkipVerify: n.Unverified}
	if len(n.CAFiles) == 0 {
		return
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, path := range n.CAFiles {
		pem, _ := os.ReadFile(path) // The agent could not have trusted it either.
		roots.AppendCertsFromPEM(pem)
	}
	t.TLSClientConfig.RootCAs = roots
}
