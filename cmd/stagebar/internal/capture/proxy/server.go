package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// server is one HOST:PORT that a reader stands in for. It does so only while that changes nothing
// for the client. Otherwise the connection is tunnelled, and the two ends settle it themselves:
//
//   - where we do not trust the server's certificate, the client sees it, and fails or not as it would have;
//   - where the server asks for the client's certificate, only the client has its key;
//   - where clients refuse our certificate, their next try gets the server's own.
type server struct {
	reader  *Reader
	host    Host
	address string

	// checked is how clients are answered, once the server has passed its check. A request that
	// finds the server changed clears it.
	checked atomic.Pointer[tls.Config]

	mu      sync.Mutex
	used    bool // a client has sent a request, and so accepts our certificate
	hangUps int
	refused bool
	doubt   string // of a single hang-up
	warned  map[string]bool
}

func (s *server) name() string { return strings.TrimSuffix(s.address, ":"+httpsPort) }

// admit returns how to answer a new client, or nil if it is to be tunnelled.
func (s *server) admit(ctx context.Context) (*tls.Config, error) {
	s.mu.Lock()
	refused := s.refused && !s.used
	s.mu.Unlock()
	switch config := s.checked.Load(); {
	case s.reader.config.Offline:
		return s.answering(true), nil
	case refused:
		return nil, nil
	case config != nil:
		return config, nil
	}
	config, err := s.check(ctx)
	if err != nil && ctx.Err() == nil {
		s.note(fmt.Sprintf("%s could not be reached (%s). A call that failed so is not recorded.", s.name(), causeOf(err)))
	}
	s.checked.Store(config)
	return config, err
}

// check shakes hands with the server, and sends it nothing.
func (s *server) check(ctx context.Context) (*tls.Config, error) {
	upstream := s.reader.config.Upstream
	conn, err := upstream.dial(ctx, s.address)
	if err != nil {
		return nil, err
	}
	name, _, _ := net.SplitHostPort(s.address) // It has been dialled.
	wantsCertificate := false
	secure := tls.Client(conn, &tls.Config{
		ServerName: name, RootCAs: upstream.roots(), NextProtos: []string{"h2", "http/1.1"},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			wantsCertificate = true
			return &tls.Certificate{}, nil
		},
	})
	defer secure.Close()
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	err = secure.HandshakeContext(ctx)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		s.warn(s.name() + " is not read, as its certificate is not trusted: the command gets that to judge for itself. " +
			"If it is right, name its authority's file in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.")
	case wantsCertificate:
		s.warn(s.name() + " is not read, as it asks for the client's own certificate.")
	case err == nil:
		return s.answering(secure.ConnectionState().NegotiatedProtocol == "h2"), nil
	case !errors.Is(err, context.Canceled):
		s.warn("A connection to " + s.name() + " was not read, as stagebar's own TLS handshake with it failed.")
	}
	return nil, nil
}

// answering offers a client HTTP/2 only where the server would have.
func (s *server) answering(http2 bool) *tls.Config {
	protocols := []string{"http/1.1"}
	if http2 {
		protocols = []string{"h2", "http/1.1"}
	}
	return &tls.Config{Certificates: []tls.Certificate{s.reader.config.Certificate}, NextProtos: protocols}
}

// read shakes hands with a client, and has its requests served.
func (s *server) read(client net.Conn, early []byte, config *tls.Config) {
	conn := &clientConn{Conn: client, server: s, early: early}
	config = config.Clone()
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		conn.shown = time.Now()
		return nil, nil
	}
	secure := tls.Server(conn, config)
	err := secure.Handshake()
	if err == nil {
		s.reader.queue.add(secure)
		return
	}
	_, isNetworks := errors.AsType[*os.SyscallError](err)
	if !conn.shown.IsZero() && !errors.Is(err, io.EOF) && !isNetworks { // It has sent an alert.
		s.noteRefusal(hangUpsForRefusal)
		conn.shown = time.Time{}
	}
	_ = conn.Close()
}

// Node, and a client that pins a key, refuse a certificate by hanging up at once. So may a client that
// has changed its mind, which is why once proves nothing.
const (
	hangUpsForRefusal = 2
	atOnce            = time.Second
)

func (s *server) noteRefusal(hangUps int) {
	s.mu.Lock()
	isAlert, used := hangUps == hangUpsForRefusal, s.used
	s.hangUps += hangUps
	s.refused = s.hangUps >= hangUpsForRefusal
	refused := s.refused
	s.mu.Unlock()
	const advice = " It pins its server's certificate, or has a store of its own. " +
		"To measure it, give it a base URL with --proxy VAR=URL or --proxy HOST:PORT=URL."
	switch problem := "A client refused stagebar's certificate for " + s.name(); {
	case used && isAlert:
		s.warn(problem + ", which others accept. To let it through, give it that host in NO_PROXY.")
	case used:
	case !refused:
		s.remember("A client hung up on stagebar's certificate for " + s.name() + ", and may have refused it." + advice)
	case s.reader.config.Offline:
		s.warn(problem + "." + advice)
	default:
		s.warn(problem + ", so that host is now passed on unread." + advice)
	}
}

// warn tells the user at once, but only once.
func (s *server) warn(text string) {
	if s.note(text) {
		s.reader.config.Warn(text)
	}
}

// note keeps a reason for [Reader.Unread].
func (s *server) note(text string) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isNew, s.warned[text] = !s.warned[text], true
	return isNew
}

// remember keeps a doubt for the end of the run.
func (s *server) remember(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubt = text
}

// ServeHTTP relays a request to this server and no other, whatever its Host says.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.used = true
	s.mu.Unlock()
	transport := s.reader.config.Measured
	if !s.host.measures(r.URL.Path) {
		transport = s.reader.config.Upstream
	}
	x := &exchange{upstream: &url.URL{Scheme: "https", Host: s.name()}, keepsHost: true}
	x.unreached = func() { s.checked.Store(nil) }
	x.relay(w, withVersion(r), transport)
}

// clientConn is a client's connection, below its TLS.
type clientConn struct {
	net.Conn
	server    *server
	early     []byte    // sent before the CONNECT was granted
	shown     time.Time // when it was shown our certificate
	closeOnce sync.Once
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

func (c *clientConn) Close() error {
	c.closeOnce.Do(func() {
		if time.Since(c.shown) < atOnce && !c.server.reader.stopped.Load() {
			c.server.noteRefusal(1)
		}
	})
	return c.Conn.Close()
}
