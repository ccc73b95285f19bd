package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func newServer(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// serve starts an upstream: HTTP/2 over TLS, as providers have it, or else plain HTTP/1.
func serve(t testing.TB, http2 bool, handler http.HandlerFunc) *httptest.Server {
	server := newServer(t, handler)
	server.EnableHTTP2 = http2
	if http2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	return server
}

// transportTo returns the proxy's transport, trusting the server's certificate.
func transportTo(t testing.TB, server *httptest.Server) *http.Transport {
	transport := NewTransport(Network{})
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// front is a measuring proxy, set up as run does it.
type front struct {
	*httptest.Server
	spans *tracetest.SpanRecorder
}

func newFront(t testing.TB, upstream *httptest.Server) front {
	target, err := url.Parse(upstream.URL)
	testkit.Must(t, err)
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(Mark{}), sdktrace.WithSpanProcessor(spans))
	server := newServer(t, Handler(target,
		otelocc.NewTransport(transportTo(t, upstream), otelocc.WithTracerProvider(provider))))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return front{server, spans}
}

func (f front) client(t testing.TB, http2 bool) *http.Client {
	transport := NewTransport(Network{})
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// calls counts the ended spans that are marked as proxied calls.
func (f front) calls() (n int) {
	for _, span := range f.spans.Ended() {
		for _, attr := range span.Attributes() {
			if attr.Key == names.ProxiedKey {
				n++
			}
		}
	}
	return n
}
