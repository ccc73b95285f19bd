package main

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy/authority"
)

// bareGateVariable makes this binary the peer of --proxy https: it grants any CONNECT, ends the TLS, and
// has a ReverseProxy send the requests to that URL.
const bareGateVariable = "STAGEBAR_TEST_BARE_GATE"

// granting is a listener whose connections have had their CONNECT granted.
type granting struct{ net.Listener }

func (l granting) Accept() (net.Conn, error) {
	conn := must(l.Listener.Accept())
	must(http.ReadRequest(bufio.NewReader(conn)))
	_, err := fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	return conn, err
}

func init() {
	upstream := os.Getenv(bareGateVariable)
	if upstream == "" {
		return
	}
	certificate, _, err := authority.Issue([]string{"127.0.0.1"})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://" + must(listener, err).Addr().String())
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(upstream)))
	relay.Transport = uncheckedTransport(true)
	server := &http.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex() // Without it, a quick reply can cut the request short.
			relay.ServeHTTP(w, r)
		}),
	}
	log.Fatal(server.ServeTLS(granting{listener}, "", ""))
}

// uncheckedTransport is for handshakes that come before the timing.
func uncheckedTransport(http2 bool) *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: http2}
}

// BenchmarkLargeCallThroughHTTPS is [BenchmarkLargeCallThroughTheProxy] for HTTPS_PROXY, with TLS on both sides.
func BenchmarkLargeCallThroughHTTPS(b *testing.B) {
	for name, http2 := range map[string]bool{"http1": false, "http2": true} {
		start := func(b *testing.B, upstream *httptest.Server) [3]way { return byHTTPSProxy(b, upstream, http2) }
		b.Run(name+"/one-by-one", func(b *testing.B) { compareProxies(b, largeReply(), start) })
		b.Run(name+"/all-at-once", func(b *testing.B) { compareProxies(b, []string{strings.Join(largeReply(), "")}, start) })
	}
}

func byHTTPSProxy(b *testing.B, upstream *httptest.Server, http2 bool) [3]way {
	upstream.EnableHTTP2 = http2
	upstream.StartTLS()
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw})
	s := newShell(b, "ca.pem", string(root)).with("NODE_EXTRA_CA_CERTS=ca.pem", "TMPDIR="+b.TempDir())
	run, gate := s.startProxiedRun("--proxy "+upstream.URL, "HTTPS_PROXY")
	bare, bareGate := s.with(bareGateVariable + "=" + upstream.URL).start()
	through := func(proxy *url.URL) *http.Client {
		transport := uncheckedTransport(http2)
		transport.Proxy = http.ProxyURL(proxy)
		return &http.Client{Transport: transport}
	}
	return [3]way{
		{through(must(url.Parse(gate))), upstream.URL, run}, {through(must(url.Parse(bareGate))), upstream.URL, bare},
		{through(nil), upstream.URL, nil},
	}
}
