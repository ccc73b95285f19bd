package presets

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
)

// Client says which variables an agent's HTTP library reads.
type Client struct {
	// httpsProxies and httpProxies are tried in order, in either letter case.
	httpsProxies, httpProxies []string
	caFiles                   []string
	isNode                    bool
}

var (
	// NodeClient is Claude Code's and Gemini CLI's, which use one proxy for both schemes.
	NodeClient = Client{
		httpsProxies: []string{"HTTPS_PROXY", "HTTP_PROXY"}, httpProxies: []string{"HTTPS_PROXY", "HTTP_PROXY"},
		caFiles: []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"}, isNode: true,
	}
	// BunClient is opencode's.
	BunClient = Client{
		httpsProxies: []string{"HTTPS_PROXY"}, httpProxies: []string{"HTTP_PROXY"},
		caFiles: NodeClient.caFiles, isNode: true,
	}
	// CurlLike is Codex's, and that of most other programs. Of these we cannot tell which CA
	// file they read, and each is one that the user trusts.
	CurlLike = Client{
		httpsProxies: []string{"HTTPS_PROXY", "ALL_PROXY"}, httpProxies: []string{"HTTP_PROXY", "ALL_PROXY"},
		caFiles: []string{
			"CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		},
	}
)

// Network returns how the agent reaches its servers. It reads the environment, and
// what the agent's own files add to it.
func (c Client) Network(files Variables) (n proxy.Network) {
	first := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, files.Get(name), files.Get(strings.ToLower(name)))
		}
		return value
	}
	n.Forward = httpproxy.Config{
		HTTPSProxy: first(c.httpsProxies...), HTTPProxy: first(c.httpProxies...), NoProxy: first("NO_PROXY"),
	}
	for _, name := range c.caFiles {
		for _, path := range []string{os.Getenv(name), files[name]} {
			if path != "" {
				n.CAFiles = append(n.CAFiles, path)
			}
		}
	}
	n.Unverified = c.isNode && files.Get("NODE_TLS_REJECT_UNAUTHORIZED") == "0"
	return n
}
