package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// NewTransport returns a transport that sends requests as they are.
func NewTransport(network Network) *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	network.apply(t)
	t.DisableCompression = true // The agent's own Accept-Encoding passes, and none is added.
	t.MaxIdleConnsPerHost = t.MaxIdleConns
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &patientConn{Conn: conn, closed: make(chan struct{})}, nil
	}
	return t
}

// replyWait is the longest that a failed write waits for the reply to be read.
const replyWait = time.Second

// patientConn holds back the error of a write. A server that refuses a large request
// answers and hangs up, and net/http reports whichever it notices first: the answer,
// or the broken pipe. The agent needs the answer.
type patientConn struct {
	net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (c *patientConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.closed: // net/http has read all that there was.
		case <-time.After(replyWait):
		}
	}
	return n, err
}

func (c *patientConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// CloseWrite passes on a half close, after a switch of protocols.
func (c *patientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
