package proxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"golang.org/x/net/http/httpproxy"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy/authority"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// gated is a gate that reads one server, set up as run does it.
type gated struct {
	front
	t        *testing.T
	gate     *Gate
	root     *x509.Certificate // ours
	upstream *httptest.Server

	mu       sync.Mutex
	warnings []string
}

func serveTLS(t testing.TB, http2 bool, handler http.HandlerFunc) *httptest.Server {
	server := newServer(t, handler)
	server.EnableHTTP2 = http2
	server.StartTLS()
	return server
}

func caFileOf(t testing.TB, server *httptest.Server) string {
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return filepath.Join(testkit.Write(t, t.TempDir(), "ca.pem", string(text)), "ca.pem")
}

func newGated(t *testing.T, upstream *httptest.Server, changes ...func(*ReaderConfig, *Network)) *gated {
	host, err := ParseHost(upstream.URL)
	testkit.Must(t, err)
	g := &gated{t: t, upstream: upstream, front: front{spans: tracetest.NewSpanRecorder()}}
	config, network := ReaderConfig{Hosts: Hosts{host}}, Network{CAFiles: []string{caFileOf(t, upstream)}}
	for _, change := range changes {
		change(&config, &network)
	}
	config.Certificate, g.root, err = authority.Issue(config.Hosts.Names())
	testkit.Must(t, err)
	config.Upstream = NewUpstream(network)
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(Mark{}), sdktrace.WithSpanProcessor(g.spans))
	config.Measured = otelocc.NewTransport(config.Upstream, otelocc.WithTracerProvider(provider))
	config.Warn = func(text string) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.warnings = append(g.warnings, text)
	}
	g.gate = &Gate{Credential: "right", Upstream: config.Upstream, Tunnels: &Tunnels{}, Reader: NewReader(config)}
	g.Server = newServer(t, g.gate)
	g.Start()
	t.Cleanup(func() {
		_ = g.gate.Reader.Server.Close()
		config.Upstream.CloseIdleConnections()
	})
	return g
}

// trusting returns a client of the gate that trusts these roots and no others.
func (g *gated) trusting(http2 bool, roots ...*x509.Certificate) *http.Client {
	via, err := url.Parse(g.gate.URL(g.Listener.Addr().String()))
	testkit.Must(g.t, err)
	transport := NewTransport(Network{})
	transport.Proxy, transport.TLSClientConfig.RootCAs = http.ProxyURL(via), x509.NewCertPool()
	for _, root := range roots {
		transport.TLSClientConfig.RootCAs.AddCert(root)
	}
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.Protocols.SetHTTP2(http2)
	g.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func (g *gated) wantWarning(part string) {
	g.t.Helper()
	testkit.Eventually(g.t, "a warning with "+part, func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return strings.Contains(strings.Join(g.warnings, "\n"), part)
	})
}

func get(client *http.Client, url string) (string, error) {
	res, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	return fmt.Sprint(res.StatusCode, " ", string(text)), err
}

func wantHello(t *testing.T, client *http.Client, url string) {
	t.Helper()
	got, err := get(client, url)
	testkit.Must(t, err)
	testkit.Equal(t, got, "200 hello")
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

func TestAClientWithoutTheCredentialIsRefused(t *testing.T) {
	upstream := serveTLS(t, false, func(http.ResponseWriter, *http.Request) { t.Error("a request came through") })
	g := newGated(t, upstream)
	address := upstream.Listener.Addr().String()
	for _, line := range []string{"CONNECT " + address, "GET https://" + address + "/", "GET /"} {
		for _, header := range []string{"", "Proxy-Authorization: Basic c3RhZ2ViYXI6d3Jvbmc=\r\n"} {
			conn, err := net.Dial("tcp", g.Listener.Addr().String())
			testkit.Must(t, err)
			fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", line, address, header)
			status, _ := bufio.NewReader(conn).ReadString('\n')
			testkit.Has(t, status, " 407 ")
			_ = conn.Close()
		}
	}
}

func TestOtherHostsAreTunnelledUnreadAndUnrecorded(t *testing.T) {
	g, other, plain := newGated(t, serveTLS(t, true, hello)), serveTLS(t, true, hello), serve(t, false, hello)
	client := g.trusting(true, other.Certificate()) // So it is the server's own certificate that it sees.
	wantHello(t, client, other.URL)
	wantHello(t, client, plain.URL)
	testkit.Equal(t, len(g.spans.Started()), 0)
}

func TestOnlyAHostsModelPathsAreRecorded(t *testing.T) {
	g := newGated(t, serveTLS(t, true, hello), func(c *ReaderConfig, _ *Network) { c.Hosts[0].Paths = []string{"/v1/"} })
	client := g.trusting(true, g.root)
	wantHello(t, client, g.upstream.URL+"/oauth/token")
	testkit.Equal(t, len(g.spans.Started()), 0)
	wantHello(t, client, g.upstream.URL+"/v1/models")
	testkit.Eventually(t, "its span", func() bool { return g.calls() == 1 })
}

func TestABadCertificateFailsAsItWouldHave(t *testing.T) {
	upstream := serveTLS(t, true, func(http.ResponseWriter, *http.Request) {})
	// Even where the agent itself accepts any certificate, the programs that it starts do not.
	g := newGated(t, upstream, func(_ *ReaderConfig, n *Network) { *n = Network{Unverified: true} })
	_, err := get(g.trusting(true, g.root), upstream.URL)
	refusal, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || !refusal.UnverifiedCertificates[0].Equal(upstream.Certificate()) {
		t.Fatalf("got %v, want the client's own refusal of the server's own certificate", err)
	}
	g.wantWarning("its certificate is not trusted")
	_, err = get(g.trusting(true, upstream.Certificate()), upstream.URL) // One that knows better still gets through.
	testkit.Must(t, err)
	testkit.Equal(t, len(g.spans.Started()), 0)
}

func TestACertificateThatGoesBadGetsNoRequest(t *testing.T) {
	bad, _, err := authority.Issue([]string{"127.0.0.1"})
	testkit.Must(t, err)
	var requests atomic.Int64
	upstream := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Connection", "close")
		hello(w, r)
	}))
	upstream.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if requests.Load() == 0 {
			return nil, nil
		}
		return &tls.Config{Certificates: []tls.Certificate{bad}}, nil
	}}
	upstream.StartTLS()
	g := newGated(t, upstream)
	wantHello(t, g.trusting(false, g.root), upstream.URL)
	if got, err := get(g.trusting(false, g.root), upstream.URL); err == nil {
		t.Fatalf("got %q, want a broken connection", got)
	}
	_, err = get(g.trusting(false, g.root), upstream.URL)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok || requests.Load() != 1 {
		t.Errorf("the next try got %v, and the server %d requests", err, requests.Load())
	}
}

func TestAClientThatPinsIsToldAndThenLetThrough(t *testing.T) {
	t.Run("with an alert", func(t *testing.T) {
		g := newGated(t, serveTLS(t, true, hello))
		client := g.trusting(true, g.upstream.Certificate())
		if _, err := get(client, g.upstream.URL); err == nil {
			t.Fatal("it accepted a root that it does not have")
		}
		g.wantWarning("It pins its server's certificate")
		wantHello(t, client, g.upstream.URL)
	})
	t.Run("by hanging up", func(t *testing.T) {
		g := newGated(t, serveTLS(t, false, hello))
		address := g.upstream.Listener.Addr().String()
		for range hangUpsForRefusal {
			conn, err := net.Dial("tcp", g.Listener.Addr().String())
			testkit.Must(t, err)
			testkit.Must(t, askForTunnel(conn, url.UserPassword(gateUser, "right"), address))
			secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
			testkit.Must(t, secure.Handshake())
			_ = secure.Close()
		}
		g.wantWarning("is now passed on unread")
		wantHello(t, g.trusting(false, g.upstream.Certificate()), g.upstream.URL)
	})
	t.Run("beside one that does not", func(t *testing.T) {
		g := newGated(t, serveTLS(t, true, hello))
		wantHello(t, g.trusting(true, g.root), g.upstream.URL)
		_, _ = get(g.trusting(true), g.upstream.URL)
		g.wantWarning("give it that host in NO_PROXY")
		wantHello(t, g.trusting(true, g.root), g.upstream.URL)
	})
}

func TestAServerThatWantsTheClientsCertificateGetsIt(t *testing.T) {
	upstream := newServer(t, http.HandlerFunc(hello))
	upstream.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	upstream.StartTLS()
	g := newGated(t, upstream)
	client := g.trusting(false, g.root, upstream.Certificate())
	client.Transport.(*http.Transport).TLSClientConfig.Certificates = upstream.TLS.Certificates
	wantHello(t, client, upstream.URL)
	g.wantWarning("asks for the client's own certificate")
}

// A signature, such as AWS's, is over the method, the path and the query as they are spelled, the Host,
// some headers and the body.
func TestASignedRequestArrivesUnchanged(t *testing.T) {
	arrived := make(chan string, 1)
	upstream := serveTLS(t, true, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- fmt.Sprint(r.Proto, r.Method, r.RequestURI, r.Host, r.Header, r.ContentLength, string(body))
	})
	g := newGated(t, upstream)
	for _, http2 := range []bool{false, true} {
		through, direct := g.trusting(http2, g.root), g.trusting(http2, upstream.Certificate())
		direct.Transport.(*http.Transport).Proxy = nil
		var got [2]string
		for i, client := range []*http.Client{through, direct} {
			req, err := http.NewRequest(http.MethodPost,
				upstream.URL+"/model/a.b-v1%3A0//../invoke?b=%2f&a=x+y;c", bytes.NewReader([]byte(`{ "a":1 }`)))
			testkit.Must(t, err)
			req.Host = "Bedrock.invalid:443"
			req.Header = http.Header{
				"Authorization": {"AWS4-HMAC-SHA256 Signature=made-up"}, "X-Amz-Meta": {"a  b", "c"},
				"Connection": {"keep-alive"}, "User-Agent": {"sdk"},
			}
			res, err := client.Do(req)
			testkit.Must(t, err)
			_ = res.Body.Close()
			got[i] = <-arrived
		}
		testkit.Equal(t, got[0], got[1])
	}
}

func TestAWebSocketsResponsesAreCalls(t *testing.T) {
	const reply = `{"type":"response.completed","response":{"id":"r","status":"completed"}}`
	g := newGated(t, serveTLS(t, false, func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_, _, _ = socket.Read(r.Context())
			_ = socket.Write(r.Context(), websocket.MessageText, []byte(reply))
			_ = socket.Close(websocket.StatusNormalClosure, "")
		}
	}))
	options := &websocket.DialOptions{HTTPClient: g.trusting(false, g.root)}
	//nolint:bodyclose // The response has no body.
	socket, _, err := websocket.Dial(t.Context(), g.upstream.URL+"/v1/responses", options)
	testkit.Must(t, err)
	defer func() { _ = socket.CloseNow() }()
	testkit.Must(t, socket.Write(t.Context(), websocket.MessageText, []byte(`{"type":"response.create","model":"m"}`)))
	_, got, err := socket.Read(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, string(got), reply)
	testkit.Eventually(t, "the handshake and the call", func() bool { return g.calls() == 2 })
}

func TestTheUsersOwnProxyIsAskedAndItsRefusalPassedOn(t *testing.T) {
	asked := make(chan string, 2)
	own := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		w.WriteHeader(http.StatusForbidden)
	})
	g := newGated(t, serveTLS(t, true, hello), func(c *ReaderConfig, n *Network) {
		c.Hosts = Hosts{{Name: "model.invalid", Port: httpsPort}}
		n.Forward = httpproxy.Config{HTTPSProxy: "http://me:pw@" + own.Listener.Addr().String()}
	})
	for _, host := range []string{"model.invalid", "other.invalid"} {
		_, err := get(g.trusting(true, g.root), "https://"+host)
		testkit.Has(t, fmt.Sprint(err), "Forbidden")
		testkit.Equal(t, <-asked, "CONNECT "+host+":443 Basic bWU6cHc=")
	}
	testkit.Has(t, strings.Join(g.gate.Reader.Unread(), ""), "model.invalid could not be reached (your HTTP proxy")
}

func TestABarredHostIsNeverTunnelled(t *testing.T) {
	g := newGated(t, serveTLS(t, true, func(http.ResponseWriter, *http.Request) { t.Error("a request came through") }))
	g.gate.Barred = g.gate.Reader.config.Hosts
	g.gate.Reader.Stop()
	_, err := get(g.trusting(true, g.upstream.Certificate()), g.upstream.URL)
	testkit.Has(t, fmt.Sprint(err), "Forbidden")
}

func TestAPausedTunnelLosesNoByte(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	pair := func() (near, far net.Conn) {
		near, err := net.Dial("tcp", listener.Addr().String())
		testkit.Must(t, err)
		far, err = listener.Accept()
		testkit.Must(t, err)
		return near, far
	}
	client, a := pair()
	b, server := pair()
	defer server.Close()
	var tunnels Tunnels
	tunnels.Join(a, b)
	sent := payload(8 << 20)
	go func() {
		_, _ = client.Write(sent)
		_ = client.Close()
	}()
	received := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(server)
		received <- all
	}()
	for range 20 {
		for _, ends := range tunnels.Pause() {
			testkit.Must(t, errors.Join(ends[0].SetDeadline(time.Time{}), ends[1].SetDeadline(time.Time{})))
			tunnels.Join(ends[0], ends[1])
		}
	}
	if got := <-received; !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came", len(got), len(sent))
	}
}

func TestHostsAreFoundByNameAndPort(t *testing.T) {
	for address, known := range map[string]bool{
		"api.anthropic.com:443": true, "API.OpenAI.com:443": true, "mine.openai.azure.com:443": true,
		"bedrock-runtime.eu-west-1.amazonaws.com:443": true, "us-east5-aiplatform.googleapis.com:443": true,
		"api.anthropic.com:22": false, "a.b.openai.azure.com:443": false, "api.anthropic.com.invalid:443": false,
		"sts.eu-west-1.amazonaws.com:443": false, "oauth2.googleapis.com:443": false, "auth.openai.com:443": false,
	} {
		if _, found := KnownHosts().Find(address); found != known {
			t.Errorf("%s: found is %v", address, found)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"A=http://b", "localhost:1=https://b/v1", "[::1]:2=http://b", "0.0.0.0:3=http://b",
		"https://A.b:8/c", "https://[::1]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if route, err := Parse(text); err == nil && route.Variable == "" {
			if address, err := netip.ParseAddrPort(route.Listen); err != nil || !address.Addr().IsLoopback() {
				t.Errorf("%q would listen on %q", text, route.Listen)
			}
		}
		if host, err := ParseHost(text); err == nil {
			again, err := ParseHost("https://" + host.String())
			testkit.Must(t, err)
			testkit.Equal(t, again, host)
		}
	})
}
