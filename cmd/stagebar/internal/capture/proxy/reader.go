package proxy

import (
	"context"
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// ReaderConfig says what a [Reader] reads.
type ReaderConfig struct {
	Hosts       Hosts
	Certificate tls.Certificate // for all of them
	Upstream    *Upstream
	// Measured takes the requests that are to be measured.
	Measured http.RoundTripper
	// Offline says that a tape answers those, and so no server is asked for its certificate.
	Offline bool
	// Warn is told why a host is not read after all, once for each reason.
	Warn func(string)
	// ConnContext, if set, is that of [http.Server].
	ConnContext func(context.Context, net.Conn) context.Context
}

// Reader ends the TLS of the connections to some hosts, and relays the requests within.
type Reader struct {
	config ReaderConfig
	// Server serves those requests. It is for the caller to shut down.
	Server *http.Server
	queue  *connQueue
	// stopped says that new connections are no longer wanted.
	stopped atomic.Bool

	mu      sync.Mutex
	servers map[string]*server // by HOST:PORT
}

// NewReader starts a reader, which listens on no port: a [Gate] brings it connections.
func NewReader(config ReaderConfig) *Reader {
	r := &Reader{config: config, servers: map[string]*server{}}
	r.queue = &connQueue{conns: make(chan net.Conn), closed: make(chan struct{})}
	r.Server = &http.Server{
		ErrorLog: silent,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if config.ConnContext != nil {
				ctx = config.ConnContext(ctx, conn)
			}
			return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			req.Context().Value(connKey{}).(*clientConn).server.ServeHTTP(w, req)
		}),
	}
	go func() { _ = r.Server.Serve(r.queue) }() // It returns when the server is shut down.
	return r
}

type connKey struct{}

// Stop leaves new connections to be tunnelled. Those that are read already go on.
func (r *Reader) Stop() { r.stopped.Store(true) }

// serverAt returns nil if HOST:PORT is not to be read. The reader may be nil.
func (r *Reader) serverAt(address string) *server {
	if r == nil || r.stopped.Load() {
		return nil
	}
	host, found := r.config.Hosts.Find(address)
	if !found {
		return nil
	}
	address = strings.ToLower(address)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.servers[address] == nil {
		r.servers[address] = &server{reader: r, host: host, address: address, warned: map[string]bool{}}
	}
	return r.servers[address]
}

// Unread returns why some connections to the hosts were not read.
func (r *Reader) Unread() (reasons []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.servers {
		s.mu.Lock()
		reasons = slices.AppendSeq(reasons, maps.Keys(s.warned))
		if s.doubt != "" && !s.used && !s.refused {
			reasons = append(reasons, s.doubt)
		}
		s.mu.Unlock()
	}
	slices.Sort(reasons)
	return reasons
}

// connQueue is a listener whose connections are handed to it.
type connQueue struct {
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (q *connQueue) add(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.closeOnce.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return &net.TCPAddr{} }
